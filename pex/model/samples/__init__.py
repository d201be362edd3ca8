"""What a *PROFILE collection adds: samples, and the code that they fall in."""
