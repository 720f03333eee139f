"""Components and time-activity curves of a dynamic scan."""
