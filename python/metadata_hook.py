"""Gives PyPI the README in a form that needs no file beside it.

With CUWHY_REPOSITORY_URL, which names a GitHub repository, links and images lead to the release's tag there.
Without it, links become plain text and images are left out.
"""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface

# Code is matched too, so that what looks like a link inside it is passed over.
CODE_OR_RELATIVE_LINK = re.compile(
    r"```.*?```|`[^`]*`|(?P<image>!?)\[(?P<text>[^\]]*)\]\((?!\w+:|#)(?P<path>[^)]+)\)", re.DOTALL
)


def standalone(readme: str, repository: str, tag: str) -> str:
    def replace(match: re.Match[str]) -> str:
        image, text, path = match.group("image", "text", "path")
        if not path:
            return match[0]
        if repository:
            return f"{image}[{text}]({repository}/{'raw' if image else 'blob'}/{tag}/{path})"
        return "" if image else text

    return CODE_OR_RELATIVE_LINK.sub(replace, readme)


class Description(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        repository = os.environ.get("CUWHY_REPOSITORY_URL", "").rstrip("/")
        readme = Path(self.root, "README.md").read_text(encoding="utf-8")
        text = standalone(readme, repository, f"v{metadata['version']}")
        metadata["readme"] = {"content-type": "text/markdown", "text": text}
        metadata["urls"] = {"Source": repository, "Issues": f"{repository}/issues"} if repository else {}
