"""Writes definitions in the YAML that mlir-linalg-ods-yaml-gen reads. PyYAML loads on first use."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from typing import Any, ClassVar

__all__ = ["YAMLObject", "yaml_dump", "yaml_dump_all"]


class YAMLObject:
    """An object that is written as a tagged mapping."""

    yaml_tag: ClassVar[str] = "!YAMLObject"
    yaml_flow_style: ClassVar[bool | None] = None

    @classmethod
    def to_yaml(cls, dumper: Any, self: YAMLObject) -> Any:
        return dumper.represent_mapping(
            cls.yaml_tag, self.to_yaml_custom_dict(), flow_style=cls.yaml_flow_style
        )

    @classmethod
    def from_yaml(cls, loader: Any, node: Any) -> Any:
        """An object whose attributes are the fields of the mapping `node`."""
        return loader.construct_yaml_object(node, cls)

    def to_yaml_custom_dict(self) -> dict[str, Any]:
        raise NotImplementedError

    def as_linalg_yaml(self) -> str:
        return yaml_dump(self)


def multiline_str_representer(dumper: Any, data: str) -> Any:
    return dumper.represent_scalar("tag:yaml.org,2002:str", data, "|" if "\n" in data else None)


@cache
def _dumper() -> Any:
    import yaml

    class Dumper(yaml.SafeDumper):
        def ignore_aliases(self, data: object) -> bool:
            return True  # LLVM's reader knows no aliases.

    Dumper.add_multi_representer(YAMLObject, lambda dumper, value: value.to_yaml(dumper, value))
    Dumper.add_representer(str, multiline_str_representer)
    return Dumper


def yaml_dump_all(
    data: Iterable[object], sort_keys: bool = False, explicit_start: bool = True, **kwargs: Any
) -> str:
    """Returns one YAML document for each element of `data`. `kwargs` go to PyYAML."""
    import yaml

    text: str = yaml.dump_all(
        data, Dumper=_dumper(), sort_keys=sort_keys, explicit_start=explicit_start, **kwargs
    )
    return text


def yaml_dump(data: object, sort_keys: bool = False, **kwargs: Any) -> str:
    return yaml_dump_all([data], sort_keys, **{"explicit_start": False, **kwargs})
