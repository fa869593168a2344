"""What the resolvers and the checks both know about kinds of files: code, changelogs and dependency lists.

Every `pick` imports this package, and few use it. So its regexes are strings, which `re` compiles on use.
"""
