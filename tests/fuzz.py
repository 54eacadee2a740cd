"""Feeds the decoder changed files and codebooks. It must give a picture or one of its own errors, and do so promptly.

    python tests/fuzz.py FIRST_SEED SEEDS [--compare]

Each seed is one codebook, a few files made with it, and 1,000 cases made from those: always the same ones.
"""

import argparse
import faulthandler
import warnings
from collections import Counter

import mutations
import numpy as np
import reference
from random_codebooks import Dice, random_codebook
from random_files import encoded_file, noise_file

import pcacodec
from pcacodec.codec.layers import layer
from pcacodec.format.header import EXACT, LAYERED, LOSSY, PALETTE

CASES = 1000
CODEBOOK_SHARE = 0.03  # Each of these takes as long as dozens of the others.
MAX_SAMPLES = 1 << 13  # A changed header may rightly ask for minutes of work.
HANG_SECONDS = 120


def originals(dice, codebook):
    """Mostly tiny files. A side above 64 makes several groups, or several trees of tiles."""
    sides = [4, 8, 8, 12, 12, 20, dice.pick(20, 40, 72)]
    methods = [LOSSY, LOSSY, LOSSY, EXACT, LAYERED, PALETTE]
    encoded = [encoded_file(dice, codebook, longest) for longest in sides]
    return encoded + [noise_file(dice, codebook, longest, dice.pick(*methods)) for longest in sides]


def decoded(data, codebook):
    """The picture, or the error that refused it."""
    try:
        return pcacodec.decode(data, codebook, threads=1, max_samples=MAX_SAMPLES)
    except pcacodec.Error as error:
        return error


def compare(data, codebook, outcome):
    """A page leaves it open whether to refuse a codebook for an array that is not used."""
    if isinstance(outcome, pcacodec.LimitError | pcacodec.CodebookError):
        return
    try:
        expected = reference.decode(data, [codebook.prepared(for_reference)] if codebook else [])
    except reference.RefusedError:
        assert isinstance(outcome, pcacodec.Error), f"only the reference refuses {data.hex()}"
    else:
        assert not isinstance(outcome, pcacodec.Error), f"only the reference decodes {data.hex()}: {outcome}"
        np.testing.assert_array_equal(outcome, expected, data.hex(), strict=True)


def for_reference(codebook):
    return reference.Codebook(codebook.to_bytes())


def changed_codebook(dice, codebook, data):
    """The file and the codebook to decode it with. One that passes every check must be safe to encode with, too."""
    book = mutations.other_codebook(dice, codebook)
    if len(book) < 20_000 and dice.chance(0.3):
        return mutations.citing(data, book, embedded=True), None
    changed = pcacodec.Codebook.from_bytes(book)
    layer(changed.kind).summary(changed)
    return encoded_file(dice, changed, 8) if dice.chance(0.2) else mutations.citing(data, book, embedded=False), changed


def run(seed, cases=CASES, compared=False):
    """Counts the cases by what was changed and how they ended."""
    dice, counts = Dice(seed, wild=(0, 0.1, 0.3, 1)[seed // 3 % 4]), Counter()
    codebook = random_codebook("plain" if seed % 3 == 2 else "mixture", seed, dice.wild)
    files = originals(dice, codebook)
    for _ in range(cases):
        changed = "codebook" if dice.chance(CODEBOOK_SHARE) else "file"
        try:
            if changed == "codebook":
                data, offered = changed_codebook(dice, codebook, dice.pick(*files))
            else:
                data, offered = mutations.other_file(dice, dice.pick(*files)), codebook
            outcome = decoded(data, offered)
            if compared:
                compare(data, offered, outcome)
            pcacodec.info(data).metadata  # noqa: B018
        except pcacodec.Error as error:
            outcome = error
        counts[changed, "refused" if isinstance(outcome, pcacodec.Error) else "decoded"] += 1
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("first_seed", type=int)
    parser.add_argument("seeds", type=int)
    parser.add_argument("--compare", action="store_true", help="the reference decoder must agree on each case")
    arguments, counts = parser.parse_args(), Counter()
    warnings.simplefilter("error")
    faulthandler.enable()
    for seed in range(arguments.first_seed, arguments.first_seed + arguments.seeds):
        print(f"seed {seed}", end="\r", flush=True)
        faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
        counts += run(seed, compared=arguments.compare)
    print(f"{counts.total():,} cases:", ", ".join(f"{n:,} {what}s {end}" for (what, end), n in sorted(counts.items())))


if __name__ == "__main__":
    main()
