"""Writing packages to `dist/ENV/WORKSPACE.zip`, each with a manifest of content hashes."""

import hashlib
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import msgspec

from lhmc.files import Staged, staged
from lhmc.model.diagnostic import LhmcError
from lhmc.model.estate import Estate, Workspace
from lhmc.model.objects import Object
from lhmc.platforms import platform
from lhmc.platforms.base import Package

_MANIFEST = ".manifest.json"


class Manifest(msgspec.Struct, kw_only=True):
    """Hashes are SHA-256. `files` are relative to the manifest; `members` are inside the zip."""

    generator: str
    format: int
    workspace: str
    environment: str
    platform: str
    project: str
    files: dict[str, str]
    members: dict[str, str]


class Built(msgspec.Struct, frozen=True):
    workspace: Workspace
    chosen: Sequence[Object]
    path: Path
    manifest: Manifest
    notes: Sequence[str]


def build(
    estate: Estate, chosen: Sequence[tuple[Workspace, Sequence[Object]]], folder: Path, *, prune: str | None
) -> list[Built]:
    """Write every package or none.

    `prune` is the environment, or `*` for all, in which earlier packages of workspaces that are gone are deleted.
    """
    with staged() as files:
        built = []
        for workspace, tops in chosen:
            package = platform(workspace.platform).package(workspace, tops, estate)
            built.append(_write(files, folder / workspace.environment.name, workspace, tops, package))
        current = {
            each.path.parent / name
            for each in built
            for name in (*each.manifest.files, each.workspace.name + _MANIFEST)
        }
        manifests = [each.path.with_name(each.workspace.name + _MANIFEST) for each in built]
        stale = sorted(
            {
                path
                for each in (*manifests, *(folder.glob(f"{prune}/*{_MANIFEST}") if prune else ()))
                for path in _owned(each)
            }
            - current
        )
        for path in stale:
            files.delete(path)
    for parent in sorted(
        {parent for path in stale for parent in path.parents if folder in parent.parents}, reverse=True
    ):
        with suppress(OSError):
            parent.rmdir()
    return built


def _write(files: Staged, folder: Path, workspace: Workspace, tops: Sequence[Object], package: Package) -> Built:
    path = folder / f"{workspace.name}.zip"
    with files.open(path) as file:
        members = _zip(file, package.members)
        if package.max_bytes is not None and file.tell() > package.max_bytes:
            sizes = f"{file.tell() / 2**20:.1f} MB, and the platform imports at most {package.max_bytes / 2**20:.0f} MB"
            raise LhmcError(f'the package of "{workspace.name}" has {sizes}', "build it in parts with --select and -o")
        file.seek(0)
        hashes = {path.name: hashlib.file_digest(file, "sha256").hexdigest()}
    for name, data in package.beside:
        files.write(folder / workspace.name / name, data)
        hashes[f"{workspace.name}/{name}"] = hashlib.sha256(data).hexdigest()
    manifest = Manifest(
        generator="lhmc",
        format=1,
        workspace=workspace.name,
        environment=workspace.environment.name,
        platform=workspace.platform,
        project=workspace.environment.project,
        files=hashes,
        members=members,
    )
    files.write(folder / (workspace.name + _MANIFEST), msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")
    return Built(workspace, tops, path, manifest, package.notes)


def _zip(file: BinaryIO, members: Iterable[tuple[str, bytes]]) -> dict[str, str]:
    """Members are stored, not deflated: zlib and zlib-ng give different bytes, and the package must not."""
    hashes = {}
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in members:
            member = zipfile.ZipInfo(name)
            member.create_system, member.external_attr = 3, 0o100644 << 16
            archive.writestr(member, data)
            hashes[name] = hashlib.sha256(data).hexdigest()
    return hashes


def _owned(path: Path) -> Iterator[Path]:
    """An earlier manifest and the files that it lists. Anything else in the folder is not ours to delete."""
    try:
        manifest = msgspec.json.decode(path.read_bytes(), type=Manifest)
    except (OSError, msgspec.MsgspecError):
        return
    yield path
    folder = path.parent.resolve()
    yield from (path.parent / name for name in manifest.files if folder in (folder / name).resolve().parents)
