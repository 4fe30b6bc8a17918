from collections.abc import Callable, Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Literal, TypeAlias, TypedDict, final, overload, type_check_only

from typing_extensions import Self, Unpack

__all__ = ["Error", "ModelError", "Stream", "Translator", "__version__", "convert", "run_command"]
__version__: str

_Path: TypeAlias = str | PathLike[str]
_Format: TypeAlias = Literal["text", "html", "markdown", "srt", "vtt"]
_Progress: TypeAlias = Callable[[float], object]
_Split: TypeAlias = Literal["words", "characters", "spaces"]

@type_check_only
class _TranslatorOptions(TypedDict, total=False):
    from_: str | None
    to: str | None
    threads: int | None
    batch: int | None
    beam: int | None
    no_split: bool
    raw: bool
    glossary_encoding: str | None
    full_vocab: bool
    kernels: str | None

@type_check_only
class _AnswerOptions(TypedDict, total=False):
    beam: int | None
    min_output_tokens: int | None
    max_output_tokens: int | None
    temperature: float | None
    top_k: int | None
    top_p: float | None
    seed: int | None

@type_check_only
class _ConvertOptions(TypedDict, total=False):
    weights: Literal["int8", "f16", "int4"]
    target: str
    cache: Literal["int8", "f16", "f32"] | None
    max_tokens: int | None
    max_output_tokens: int | None
    calibrate: _Path | None
    keep_vocab: _Path | None
    from_: str | None
    to: str | None
    prefix: str | None
    licence: str | None
    vocab: _Path | None
    source_vocab: _Path | None
    target_vocab: _Path | None
    split: _Split | None
    source_split: _Split | None
    target_split: _Split | None
    lowercase: bool
    bos: str | int | None
    eos: str | int | None
    unk: str | int | None
    source_frame: Literal["both", "start", "end", "none"] | None
    heads: int | None
    norm: Literal["pre", "post"] | None
    norm_epsilon: float | None
    activation: Literal["relu", "gelu", "gelu-tanh", "swish"] | None
    scale_embeddings: bool | None
    positions: Literal["interleaved", "halves", "marian"] | None
    tensor_prefix: str | None
    source_embedding: str | None
    target_embedding: str | None
    output_weight: str | None

@type_check_only
class _Alignment(TypedDict):
    source: tuple[int, int]
    target: tuple[int, int]

@type_check_only
class _Segment(_Alignment):
    confidence: float
    complete: bool

@type_check_only
class _Details(TypedDict):
    source: str
    target: str
    segments: list[_Segment]
    alignments: list[_Alignment]

class Error(Exception): ...
class ModelError(Error): ...

@final
class Stream:
    def __iter__(self) -> Self: ...
    def __next__(self) -> str: ...

# A `str` is an iterable of strings too, so the overloads overlap. The first one wins, as it should.
@final
class Translator:
    def __new__(
        cls,
        model: _Path | Sequence[_Path] | None = None,
        *,
        glossary: _Path | Mapping[str, str] | None = None,
        **options: Unpack[_TranslatorOptions],
    ) -> Self: ...
    @overload
    def translate(  # type: ignore[overload-overlap]
        self, text: str, *, format: _Format | None = None, progress: _Progress | None = None
    ) -> str: ...
    @overload
    def translate(
        self,
        text: Iterable[str],
        *,
        format: _Format | None = None,
        progress: _Progress | None = None,
    ) -> list[str]: ...
    @overload
    def align(  # type: ignore[overload-overlap]
        self, text: str, *, progress: _Progress | None = None
    ) -> _Details: ...
    @overload
    def align(
        self, text: Iterable[str], *, progress: _Progress | None = None
    ) -> list[_Details]: ...
    def stream(self, text: str) -> Stream: ...
    @overload
    def generate(  # type: ignore[overload-overlap]
        self, prompt: str, **options: Unpack[_AnswerOptions]
    ) -> str: ...
    @overload
    def generate(self, prompt: Iterable[str], **options: Unpack[_AnswerOptions]) -> list[str]: ...
    def generate_stream(self, prompt: str, **options: Unpack[_AnswerOptions]) -> Stream: ...
    @property
    def languages(self) -> list[tuple[list[str], list[str]]]: ...
    def __getnewargs_ex__(self) -> tuple[tuple[list[Path]], dict[str, object]]: ...

def convert(source: _Path, output: _Path, **options: Unpack[_ConvertOptions]) -> Path: ...
def run_command(arguments: Sequence[str]) -> int: ...
