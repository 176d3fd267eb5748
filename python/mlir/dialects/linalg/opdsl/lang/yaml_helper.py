"""Writes definitions in the YAML that mlir-linalg-ods-yaml-gen reads. PyYAML loads on first use."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from typing import Any, ClassVar

__all__ = ["YAMLObject", "yaml_dump", "yaml_dump_all"]


class YAMLObject:
    """An object that is written as a tagged mapping."""

    yaml_tag: ClassVar[str]

    def to_yaml_custom_dict(self) -> dict[str, Any]:
        raise NotImplementedError

    def as_linalg_yaml(self) -> str:
        return yaml_dump(self)


@cache
def _dumper() -> Any:
    import yaml

    class Dumper(yaml.SafeDumper):
        def ignore_aliases(self, data: object) -> bool:
            return True  # LLVM's reader knows no aliases.

    def represent_object(dumper: Dumper, value: YAMLObject) -> yaml.Node:
        return dumper.represent_mapping(value.yaml_tag, value.to_yaml_custom_dict())

    def represent_text(dumper: Dumper, text: str) -> yaml.Node:
        return dumper.represent_scalar("tag:yaml.org,2002:str", text, "|" if "\n" in text else None)

    Dumper.add_multi_representer(YAMLObject, represent_object)
    Dumper.add_representer(str, represent_text)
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
