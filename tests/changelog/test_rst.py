"""A section in reStructuredText, as the text of a GitHub release."""

import pytest

from backport.changelog.rst import as_markdown


@pytest.mark.parametrize(
    ("rst", "markdown"),
    [
        ("Bug fixes\n---------\n\n- A ``b`` c.", "## Bug fixes\n\n- A `b` c."),
        ("- `#12 <https://h/12>`_: :func:`~w.run` :issue:`7`", "- [#12](https://h/12): `w.run` #7"),
        (".. _old:\n\nSee :ref:`the guide <guide>`.", "See the guide."),
        ("- Use::\n\n    a\n\n    b\n\n- Next", "- Use:\n\n```\na\n\nb\n```\n\n- Next"),
        ("- A\n\n  .. code-block:: sh\n\n     run\n\n- B", "- A\n\n  ```sh\n  run\n  ```\n\n- B"),
        ("See `the docs`_.\n\n.. _the docs: https://h/d", "See [the docs](https://h/d)."),
        (".. note:: Careful.", "**Note:** Careful."),
    ],
)
def test_markup(rst, markdown):
    assert as_markdown(rst) == markdown
