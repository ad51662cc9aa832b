"""From git to a live platform: state, the plan, and an ordered, resumable apply. It knows no platform."""
