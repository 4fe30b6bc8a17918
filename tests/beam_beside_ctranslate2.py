"""Times t5-small with four beams, in pocketmt and in CTranslate2, on one core.

python tests/beam_beside_ctranslate2.py
"""

import json
import os
import tempfile
import time
from pathlib import Path

from project import Pocketmt, data_folder, read_lines

MODEL, PREFIX = "google-t5/t5-small", "translate English to German: "
RUNS = 3


def main() -> None:
    os.environ.setdefault("CT2_FORCE_CPU_ISA", "AVX512")  # It picks AVX2, which is slower.
    import ctranslate2
    import transformers

    lines = read_lines(data_folder() / "flores200/devtest.en")[::3]
    words = sum(len(line.split()) for line in lines)
    pocketmt = Pocketmt.build()
    with tempfile.TemporaryDirectory() as name:
        ours, theirs, text = (Path(name) / part for part in ("t5.pmt", "t5", "input.txt"))
        text.write_text("\n".join(lines), encoding="utf-8")
        pocketmt.run("convert", MODEL, "-o", ours)
        ctranslate2.converters.TransformersConverter(MODEL).convert(
            str(theirs), quantization="int8"
        )
        os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
        tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
        sources = [tokenizer.convert_ids_to_tokens(tokenizer.encode(PREFIX + x)) for x in lines]
        translator = ctranslate2.Translator(str(theirs), compute_type="int8", intra_threads=1)

        def their_speed(batch: int) -> float:
            started = time.perf_counter()
            translator.translate_batch(sources, beam_size=4, max_batch_size=batch)
            return words / (time.perf_counter() - started)

        def our_speed() -> float:
            flags = ["--to", "de", "--beam", 4, "--raw", "--mode", "bulk", "--json"]
            report = json.loads(pocketmt.run("bench", "-m", ours, "-i", text, *flags))
            return float(report["bulk"]["words_per_s"])

        runs = [(our_speed(), their_speed(16 << run)) for run in range(RUNS)]
    speed, peer = (max(speeds) for speeds in zip(*runs, strict=True))
    print(f"pocketmt {speed:,.0f} words/s, CTranslate2 {peer:,.0f}: {speed / peer:.2f}x")


if __name__ == "__main__":
    main()
