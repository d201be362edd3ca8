"""Any collection as call paths with figures on them, which is what other profilers' formats hold."""
