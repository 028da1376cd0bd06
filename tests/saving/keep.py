"""Write the kept files that are absent: python -m tests.saving.keep

Those that exist stand for users' files, which every later version must open. Never rewrite them.
"""

import json
from pathlib import Path

from fasttree import JointClassifier
from fasttree.saving.archive import FORMAT_VERSION
from tests.model_kinds import KINDS, mixed_table

KEPT = Path(__file__).parent / "kept"


def answers(model):
    X, _ = mixed_table(30, seed=1)
    return {"labels": model.predict(X).tolist(), "probabilities": model.predict_proba(X).tolist()}


if __name__ == "__main__":
    for kind, make in (KINDS | {"joint": JointClassifier}).items():
        path = KEPT / f"{kind}-format{FORMAT_VERSION}.fasttree"
        if not path.exists():
            model = make().fit(*mixed_table())
            model.save(path)
            path.with_suffix(".json").write_text(json.dumps(answers(model)) + "\n")
