"""Tests that cannot hold under `scripts/sanitize`, which loads a sanitizer's runtime along with the agent."""

import os

import pytest


def unless_sanitized(reason):
    """A mark. The reason says what the runtime does that the test would notice."""
    return pytest.mark.skipif("PEXPLORE_TEST_SANITIZED" in os.environ, reason=f"under the sanitizers, {reason}")
