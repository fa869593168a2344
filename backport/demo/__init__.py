"""`backport demo`: a sample repository, and as much of a stand-in for GitHub as its commands need.

The stand-in is an HTTP server on loopback, so the ordinary client talks to it unchanged. It plays GitHub's
side, and therefore runs git and knows GraphQL and REST itself. `tests/standin/` extends it.

- `project.py` holds what GitHub would store.
- `server.py` serves that through `rest.py`, and through `graphql.py` and `nodes.py`.
- `sample.py` builds the demo's repository, and `tour.py` runs the commands on it.
"""
