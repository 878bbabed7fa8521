"""The method `draw`, for models that sit below the code that draws them."""

from typing import Any

from bnlab.docstrings import documented
from bnlab.errors import BnlabError
from bnlab.types import FilePath


@documented
class Drawable:
    """A model that draws itself, to a file or in a notebook."""

    def draw(self, path: FilePath | None = None, **options: Any) -> Any:
        """Draw the graph.

        Parameters
        ----------
        path : str or path-like
            A file to save it to, ending in .svg, .png, .pdf or .dot.
        **options
            Those of `bnlab.draw`.

        Returns
        -------
        Drawing
            It shows itself in a notebook.
        """
        from bnlab.drawing.drawing import draw

        return draw(self, path, **options)

    def _repr_svg_(self) -> str | None:
        try:
            return str(self.draw().svg)
        except BnlabError:
            return None  # Not fitted, or too large to draw: a notebook falls back on the text form.

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        picture = self._repr_svg_()
        return {"text/plain": repr(self), **({"image/svg+xml": picture} if picture else {})}
