"""Fitted scikit-learn trees, saved as plain arrays and checked before compiled code follows their indices."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from objectives.learners.arrays import save_arrays
from objectives.learners.scikit import Model
from objectives.private.sklearn import NODE_DTYPE, TREE_LEAF, Tree
from objectives.targets import Task

SPLIT_FIELDS = {
    "left_child": np.int32,
    "right_child": np.int32,
    "feature": np.int32,
    "threshold": np.float64,
    "missing_go_to_left": np.uint8,
}


@dataclass(frozen=True, eq=False)
class Trees(Model):
    trees: Sequence[Tree]
    impurity_importances: np.ndarray

    @classmethod
    def from_arrays(cls, task: Task, classes: int, arrays: dict[str, np.ndarray]) -> "Trees":
        importances, values = arrays["importances"], arrays["values"]
        trees, splits, leaves = [], 0, 0
        for is_leaf in np.split(arrays["is_leaf"].astype(bool), np.cumsum(arrays["sizes"])[:-1]):
            own_leaves = int(is_leaf.sum())
            own = {name: arrays[name][splits : splits + len(is_leaf) - own_leaves] for name in SPLIT_FIELDS}
            trees.append(_tree(is_leaf, own, values[leaves : leaves + own_leaves], len(importances)))
            splits, leaves = splits + len(is_leaf) - own_leaves, leaves + own_leaves
        return cls(task, classes, arrays["present"], trees, importances)

    def save(self, folder: Path) -> None:
        parts = [_parts(tree) for tree in self.trees]
        joined = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        save_arrays(folder, {**joined, "present": self.present, "importances": self.impurity_importances})

    def outputs(self, x: np.ndarray) -> np.ndarray:
        if x.shape[1:] != self.impurity_importances.shape:
            raise ValueError(f"These trees take {len(self.impurity_importances)} columns, not {x.shape[1]}.")
        with np.errstate(over="ignore"):  # a number too large for float32 still falls on the right side
            x = np.ascontiguousarray(x, dtype=np.float32)
        total = np.zeros((len(x), self.trees[0].max_n_classes))
        for tree in self.trees:
            total += tree.predict(x)
        return total / len(self.trees)

    def importances(self) -> np.ndarray:
        return self.impurity_importances


def impurity_importances(trees: Sequence[Tree]) -> np.ndarray:
    total = np.sum([tree.compute_feature_importances() for tree in trees], axis=0)
    return total / (total.sum() or 1)


def _parts(tree: Tree) -> dict[str, np.ndarray]:
    """Only what predicting needs: the splits' rules and the leaves' values."""
    nodes = tree.__getstate__()["nodes"]
    is_leaf = nodes["left_child"] == TREE_LEAF
    splits = {name: nodes[name][~is_leaf].astype(dtype) for name, dtype in SPLIT_FIELDS.items()}
    return {**splits, "is_leaf": is_leaf, "values": tree.value[is_leaf, 0], "sizes": np.array([len(nodes)])}


def _tree(is_leaf: np.ndarray, splits: dict[str, np.ndarray], leaf_values: np.ndarray, columns: int) -> Tree:
    nodes, inner = np.zeros(len(is_leaf), dtype=NODE_DTYPE), np.flatnonzero(~is_leaf)
    nodes["left_child"] = nodes["right_child"] = TREE_LEAF
    for name, values in splits.items():
        nodes[name][inner] = values
    # A child comes after its parent, so every path ends.
    children = np.stack([nodes["left_child"][inner], nodes["right_child"][inner]])
    if not (leaf_values.size and ((inner < children) & (children < len(nodes))).all()):
        raise ValueError("a tree is empty, or leads to a node that it does not have")
    if not ((nodes["feature"] >= 0) & (nodes["feature"] < columns)).all():
        raise ValueError("a tree splits on a column that the model does not have")
    values = np.zeros((len(nodes), 1, leaf_values.shape[1]))
    values[is_leaf, 0] = leaf_values
    tree = Tree(columns, np.array([leaf_values.shape[1]], dtype=np.intp), 1)
    tree.__setstate__({"max_depth": 0, "node_count": len(nodes), "nodes": nodes, "values": values})
    return tree
