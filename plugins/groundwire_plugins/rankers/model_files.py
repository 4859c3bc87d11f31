"""Finding a cross-encoder in a folder or on the hub, and keeping the graph that is built from its weights."""

import json
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from filelock import FileLock
from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

from groundwire import ConfigError, Outage
from groundwire_plugins.rankers.bert import bert_graph, is_bert
from groundwire_plugins.rankers.cross_encoder import CrossEncoder

_LAYOUT = 1
"""Raise it when the graph changes, and each one that was kept is built again."""

_ONNX_FILES = ("onnx/model.onnx", "model.onnx")

Find = Callable[[str], Path | None]
"""Gives one of a model's files, or None if it has no such file."""


def open_model(model: str, home: Path | None, *, offline: bool) -> CrossEncoder:
    """Load it, or raise `Outage` while the hub is out of reach and `ConfigError` for anything else."""
    try:
        if (folder := Path(model).expanduser()).is_dir():
            model, find = str(folder.resolve()), _in_folder(folder)
            stamp = [(path.name, path.stat().st_mtime_ns, path.stat().st_size) for path in _sources(find)]
        else:
            find, stamp = _on_hub(model, offline), []
        if home is None:
            return _load(find, None)
        (kept := home / "rankers").mkdir(exist_ok=True)
        return _load_once(find, kept / _digest(model), _digest((_LAYOUT, stamp)))
    except Outage:
        raise
    except Exception as error:  # The libraries for these formats raise classes of every kind.
        cause = error if isinstance(error, ConfigError) else f"{type(error).__name__}: {error}"
        raise ConfigError(f"passages.model {model!r} cannot be used: {cause}") from error


def _load_once(find: Find, stem: Path, version: str) -> CrossEncoder:
    """One process builds the graph while the others wait. A damaged one is built again."""
    kept = stem.with_suffix(f".{version}.onnx")
    with suppress(Exception):
        return CrossEncoder(kept)
    with FileLock(stem.with_suffix(".lock")):
        with suppress(Exception):
            return CrossEncoder(kept)
        for outdated in stem.parent.glob(f"{stem.name}.*.onnx"):
            outdated.unlink()
        return _load(find, kept)


def _load(find: Find, keep_as: Path | None) -> CrossEncoder:
    def text(name: str) -> str:
        if (path := find(name)) is None:
            raise ConfigError(f"it has no {name}.")
        return path.read_text(encoding="utf-8")

    config = json.loads(text("config.json"))
    if not any(name.endswith("ForSequenceClassification") for name in config.get("architectures", ())):
        raise ConfigError("it is no cross-encoder, as its config.json names no sequence classifier.")
    if is_bert(config) and (weights := find("model.safetensors")):
        graph = bert_graph(config, weights, {"tokenizer": text("tokenizer.json")})
        encoder = CrossEncoder(graph)
        if keep_as:
            (partial := keep_as.with_suffix(".partial")).write_bytes(graph)
            partial.replace(keep_as)
        return encoder
    if own := next(filter(None, map(find, _ONNX_FILES)), None):
        return CrossEncoder(own, text("tokenizer.json"))
    raise ConfigError(
        f"it has no {' or '.join(_ONNX_FILES)}, nor the model.safetensors of a BERT or RoBERTa."
    )


def _sources(find: Find) -> list[Path]:
    return list(filter(None, map(find, ("config.json", "tokenizer.json", "model.safetensors"))))


def _in_folder(folder: Path) -> Find:
    return lambda name: folder / name if (folder / name).is_file() else None


def _on_hub(model: str, offline: bool) -> Find:
    """The hub is asked only for what its cache on this machine lacks."""

    def find(name: str) -> Path | None:
        try:
            if isinstance(cached := try_to_load_from_cache(model, name), str):
                return Path(cached)
            if offline and cached is None:
                raise ConfigError("it is not on this machine, and cache.offline forbids a download.")
            return None if cached else Path(hf_hub_download(model, name))
        except errors.RemoteEntryNotFoundError:
            return None
        except errors.HFValidationError:
            raise ConfigError("there is no such folder.") from None
        except ConfigError:
            raise
        except Exception as error:
            raise _refusal(model, error) from error

    return find


def _refusal(model: str, error: BaseException) -> ConfigError | Outage:
    """Tell what waiting cannot mend from what it can."""
    cause = error.__cause__ if isinstance(error, errors.LocalEntryNotFoundError) else error
    if isinstance(cause, errors.OfflineModeIsEnabled):
        return ConfigError("it is not on this machine, and HF_HUB_OFFLINE forbids a download.")
    status = cause.response.status_code if isinstance(cause, errors.HfHubHTTPError) else None
    if status in (401, 403, 404):
        return ConfigError(
            f"there is no such folder, and the hub does not give it (HTTP {status}). "
            "Check the name, or set HF_TOKEN for a private model."
        )
    why = f"HTTP {status}" if status else type(cause or error).__name__
    return Outage(
        f"{model} could not be downloaded ({why}); check the network, or give a folder as the model"
    )


def _digest(value: object) -> str:
    return sha256(ascii(value).encode()).hexdigest()[:16]
