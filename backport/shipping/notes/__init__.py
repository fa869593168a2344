"""Release notes that name the original changes.

`span` finds the commits to cover, `build_entries` makes the entries, `details` fills those in, and `formats`
renders them. `deliver` puts the text in a file or a GitHub release.
"""
