from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from nilmtk_crf.paper.templates import TABLE_1, UNKNOWN, Vocabulary

own_templates = st.lists(
    st.frozensets(st.integers(-4, 3), min_size=1, max_size=3), min_size=1, max_size=5, unique=True
)


def strings(readings, lengths, templates):
    """Each sample's features, spelled out."""
    return [
        {
            f"{signal}:{sorted(template)}:"
            + "/".join(
                f"before{at}"
                if at < 0
                else f"after{at - len(row)}"
                if at >= len(row)
                else str(row[at])
                for at in (t + offset for offset in sorted(template))
            )
            for signal, row in enumerate(sequence.T)
            for template in templates
        }
        for sequence in np.split(readings, np.cumsum(lengths)[:-1])
        for t in range(len(sequence))
    ]


def occurrences(features_by_sample):
    """The samples at which each feature occurs, whatever it is called."""
    found = {}
    for sample, features in enumerate(features_by_sample):
        for feature in features:
            found.setdefault(feature, []).append(sample)
    return sorted(found.values())


@given(
    seed=st.integers(0, 10**6),
    templates=st.sampled_from(list(TABLE_1.values())) | own_templates,
    n_signals=st.integers(1, 2),
    min_count=st.integers(1, 4),
)
def test_features_are_the_strings_seen_often_enough(seed, templates, n_signals, min_count):
    rng = np.random.default_rng(seed)
    lengths = rng.integers(1, 12, 15)
    train = rng.choice([-3, 0, 2**30], (lengths.sum(), n_signals))
    test = rng.choice([-3, 0, 2**30, 7], (lengths.sum(), n_signals))
    counts = Counter(s for sample in strings(train, lengths, templates) for s in sample)
    kept = {string for string, count in counts.items() if count >= min_count}

    vocabulary = Vocabulary.learn(train, lengths, templates, min_count)
    features = np.vstack([vocabulary.features(part, lengths) for part in (train, test)])
    spelled = strings(train, lengths, templates) + strings(test, lengths, templates)
    assert len(vocabulary) == len(kept) == features.max() + 1
    assert occurrences(set(row) - {UNKNOWN} for row in features.tolist()) == occurrences(
        sample & kept for sample in spelled
    )


def test_table_1():
    assert [len(TABLE_1[column]) for column in (1, 2, 3)] == [9, 3, 6]
    assert TABLE_1[2] == ((0,), (-1, 0), (-2, -1, 0))
