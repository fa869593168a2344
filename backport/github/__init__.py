"""The only code that knows GitHub's API: GraphQL, REST paths and paging.

Other packages hold a `GitHubClient`, pass it to the functions that read (`pulls`, `releases`, `rules` and
so on), and write through `GitHubWriter`. They do not use `paging` or `requester`.
"""
