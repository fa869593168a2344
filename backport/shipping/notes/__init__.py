"""Release notes that name the original changes.

`span` finds the commits to cover, `build_entries` makes the entries, `details` and `sections` fill those in,
and `formats` renders them. `changelog` and `draft` put the text in a file or a GitHub release.
"""
