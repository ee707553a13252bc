"""The file behind a Table or Arrays."""

from glob import has_magic
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

from seqdsl.data import Source, Table, is_address
from seqdsl.errors import DeclarationError, Problem, SeqdslError, did_you_mean
from seqdsl.extras import require


class DownloadError(SeqdslError):
    """A file could not be fetched, or is not the one that its hash names."""


def locate(source: Source, field: str = "source") -> Path:
    """The local file, or a Table's shards, that a field names.

    An address is downloaded the first time.
    """
    where = getattr(source, field)
    if where is None:
        message = f"this {source.title()} names no file"
        raise DeclarationError(Problem(message, "give its path, or pass --data FILE", source))
    if is_address(where):
        return download(where, getattr(source, source.locations[field]))
    path = source.folder / Path(where).expanduser()
    if is_sharded(path) and isinstance(source, Table):
        return path
    if path.is_dir() or not path.exists():
        neighbours = [file.name for file in path.parent.glob("*") if file.is_file()]
        help = did_you_mean(path.name, neighbours) or "a path in a spec starts from its folder"
        raise DeclarationError(Problem(f"there is no file {str(path)!r}", help, source, field))
    return path


def is_sharded(path: Path) -> bool:
    """Whether it is a folder or a pattern. A file's own name may hold brackets."""
    return path.is_dir() or (
        not path.exists() and has_magic(str(path.relative_to(shard_folder(path))))
    )


def shard_folder(path: Path) -> Path:
    """The folder itself, or the part of a pattern that is one."""
    return next(folder for folder in (path, *path.parents) if folder.is_dir())


def download(address: str, sha256: str) -> Path:
    require("downloading data", "train")
    import pooch

    pooch.get_logger().setLevel("WARNING")
    name = f"{sha256[:16].lower()}-{PurePosixPath(urlsplit(address).path).name}"
    help = "download the file yourself and pass it with --data FILE"
    try:
        return Path(pooch.retrieve(address, f"sha256:{sha256}", name, pooch.os_cache("seqdsl")))
    except OSError as error:
        raise DownloadError(
            f"could not download {address} ({type(error).__name__})", help
        ) from error
    except ValueError as error:
        message = f"the file at {address} does not have the stated sha256"
        raise DownloadError(message, f"mend the hash, or {help}") from error
