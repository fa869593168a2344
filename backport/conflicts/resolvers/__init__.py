"""Proposes resolutions for conflicts.

`proposal` has the ordered list of resolvers for a whole file. For a text file, `text` has the ordered
list of rules for each conflicting region. The name of a rule is stored in commit trailers and in the JSON.

Every `pick` imports this package, and few use it. So its regexes are strings, which `re` compiles on use.
"""
