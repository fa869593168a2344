"""What the resolvers and the checks both know about kinds of files: code, changelogs and dependency lists.

Every `pick` imports this package, and needs few of its regexes. So they are strings, compiled on use.
"""
