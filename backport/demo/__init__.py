"""`backport demo`: a sample repository, and a stand-in for GitHub that the tests use too.

The stand-in is an HTTP server on loopback, so the ordinary client talks to it unchanged. It plays GitHub's
side, and therefore runs git and knows GraphQL and REST itself.

- `project.py` and `checks.py` hold what GitHub would store.
- `server.py` serves that through `rest.py`, and through `graphql.py` and `nodes.py`.
- `sample.py` builds the demo's repository, and `tour.py` runs the commands on it.
"""
