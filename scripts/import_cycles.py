"""Fails if Rust source files of one crate import each other in a circle.

Cargo keeps crates from doing so, but the compiler allows it between modules. A name that a module only re-exports
counts as imported from the file that defines it. Unit tests are left out.
"""

import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
COMMENT_OR_STRING = re.compile(r"""//[^\n]*|r(#*)".*?"\1|'(?:\\.|[^'\\])'|"(?:\\.|[^"\\])*\"""", re.DOTALL)
USE = re.compile(r"^\s*(pub(?:\(\w+\))? )?use ([^;]+);", re.MULTILINE)
INLINE_PATH = re.compile(r"(?<![:\w])\w+(?:::\w+)+")

# A path from the crate's root, such as ("plan", "scans").
RustPath = tuple[str, ...]


def expand(tree: str) -> Iterator[str]:
    """Each path in a `use` tree such as `a::{b, c::{d, e}}`."""
    innermost = re.search(r"([\w:]*)\{([^{}]*)\}", tree)
    if innermost is None:
        yield from (path.strip() for path in tree.split(",") if path.strip())
        return
    prefix, items = innermost.groups()
    expanded = ",".join(prefix + item.strip() for item in items.split(",") if item.strip())
    yield from expand(tree[: innermost.start()] + expanded + tree[innermost.end() :])


class Crate:
    def __init__(self, source_folder: Path) -> None:
        files = (file for file in sorted(source_folder.rglob("*.rs")) if file.name != "tests.rs")
        self.files = {self.module_of(file.relative_to(source_folder)): file for file in files}
        self.reexports: dict[RustPath, RustPath] = {}
        self.imports = {module: self.read_imports(module) for module in self.files}

    @staticmethod
    def module_of(file: Path) -> RustPath:
        parts = file.with_suffix("").parts
        return parts[:-1] if parts[-1] in ("mod", "lib", "main") else parts

    def read_imports(self, module: RustPath) -> list[RustPath]:
        code = COMMENT_OR_STRING.sub("", self.files[module].read_text()).split("#[cfg(test)]\nmod tests {")[0]
        imports = [self.absolute(path, module) for path in INLINE_PATH.findall(USE.sub("", code))]
        for visibility, tree in USE.findall(code):
            for item in expand(tree):
                written, _, alias = item.partition(" as ")
                path = self.absolute(written, module)
                if visibility and path:
                    self.reexports[(*module, alias or path[-1])] = path
                else:
                    imports.append(path)
        return [path for path in imports if path]

    def absolute(self, written: str, module: RustPath) -> RustPath | None:
        """None for a path into another crate, or one that starts with an imported name."""
        parts = [part for part in written.split("::") if part != "self"]
        if parts[:1] == ["crate"]:
            return tuple(parts[1:])
        if not parts or (parts[0] != "super" and (*module, parts[0]) not in self.files):
            return None
        levels_up = parts.count("super")
        return (*module[: len(module) - levels_up], *parts[levels_up:])

    def defining_file(self, path: RustPath) -> Path:
        for length in range(len(path), 0, -1):
            if path[:length] in self.files:
                return self.files[path[:length]]
            if path[:length] in self.reexports:
                return self.defining_file(self.reexports[path[:length]])
        return self.files[()]

    def find_cycle(self) -> list[Path]:
        graph = {
            file: {self.defining_file(path) for path in self.imports[module]} - {file}
            for module, file in self.files.items()
        }
        try:
            graphlib.TopologicalSorter(graph).prepare()
        except graphlib.CycleError as error:
            return list(reversed(error.args[1]))
        return []


def main() -> int:
    manifests = [*ROOT.glob("[!.]*/Cargo.toml"), *ROOT.glob("runner/*/Cargo.toml")]
    cycles = [cycle for manifest in manifests if (cycle := Crate(manifest.parent / "src").find_cycle())]
    for cycle in cycles:
        print("circular import:", " -> ".join(str(file.relative_to(ROOT)) for file in cycle))
    return 1 if cycles else 0


if __name__ == "__main__":
    sys.exit(main())
