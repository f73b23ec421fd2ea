"""The migration from format 1. It rewrites model.json, and appends what it needs to the arrays.

The hashes and roles of the training rows are left behind on purpose.
"""

import json
from collections import Counter
from math import prod
from typing import Any

import numpy as np

from ialcore.data.spelling import level_key
from ialcore.io.models.format import CODE
from ialcore.model.typical import spread_over

Json = dict[str, Any]


def migrated(text: bytes, old_arrays: bytes, notes: Json) -> tuple[Json, bytes]:
    arrays = bytearray(old_arrays)
    end = 0

    def rewritten(old: Json) -> Json:
        """Objects arrive innermost first, and arrays in the order in which they lie."""
        nonlocal end
        if isinstance(old.get("shape"), list):
            size = (CODE if old["dtype"] == "code" else np.dtype(old["dtype"])).itemsize
            old["offset"] = end
            end += size * prod(map(int, old["shape"]))
        elif isinstance(old.get("parameters"), dict) and (model := old["model"]):
            if "inclusive" in model:
                model["type"] = "inclusive"
            elif "specialists" in model:
                model.update(type="multi", header=header(model.pop("encoding")))
            else:
                old["model"] = network(model, arrays, notes)
        return old

    kept = {name: value for name, value in notes.items() if not name.startswith("date")}
    return {**json.loads(text, object_hook=rewritten), "notes": kept}, bytes(arrays)


def read(array: Json, arrays: bytearray) -> np.ndarray:
    dtype = CODE if array["dtype"] == "code" else np.dtype(array["dtype"])
    shape = array["shape"]
    return np.frombuffer(arrays, dtype, prod(shape), array["offset"]).reshape(shape).copy()


def appended(values: np.ndarray, arrays: bytearray) -> Json:
    dtype = "code" if values.dtype.names else values.dtype.str
    array = {"dtype": dtype, "shape": values.shape, "offset": len(arrays)}
    arrays += values.tobytes()
    return array


def header(encoding: Json) -> Json:
    names = encoding["names"]
    named = encoding["named"]
    return {"names": names, "labels": names if named else None, "named": named}


def column(name: str, levels: list[str] | None, notes: Json) -> Json:
    """Only the command line's notes say which columns held times."""
    if levels is not None:
        return {
            "kind": "category",
            "levels": levels,
            "sorts": sorted({level_key(x)[0] for x in levels}),
        }
    times = notes.get("dates")
    if times is not None and name not in times:
        return {"kind": "number"}
    order = notes.get("date_orders", {}).get(name)
    return {"kind": "number or time", "is_time": times is not None, "dates": order}


def network(old: Json, arrays: bytearray, notes: Json) -> Json:
    encoding = old["encoding"]
    target = old["target"]
    names = encoding["names"]
    codes = read(encoding["codes"], arrays)
    facts = zip(names, encoding["categories"], encoding["two_valued"], strict=True)
    new = (
        plain(old, names)
        if "runs" in old
        else ial(old, [names[j] for j in codes["column"]], arrays)
    )
    for version in filter(None, (step["version"] for step in new["history"])):
        n_columns = len(version["columns"])
        version["header"] = header({**encoding, "names": names[:n_columns]})
        version["codes"] = appended(codes[codes["column"] < n_columns], arrays)
        version["target"] = {name: target[name] for name in target if name != "objective"}
        version["target"] |= target["objective"]
        version["blocks"] = needed(version, new)
    columns = [
        {**column(name, levels, notes if encoding["named"] else {}), "two_valued": two_valued}
        for name, levels, two_valued in facts
    ]
    return {"type": "network", "columns": columns, **new}


def needed(version: Json, network: Json) -> list[int]:
    """The positions of the blocks that a version's members and stages need."""
    stages = [network["stages"][k]["blocks"] for k in version.get("stages", ())]
    names = {name for names in (*version["members"], *stages) for name in names}
    for block in reversed(network["blocks"]):
        if block["name"] in names:
            names.update(each for each in block["reads"] if isinstance(each, str))
    return [k for k, block in enumerate(network["blocks"]) if block["name"] in names]


def plain(old: Json, names: list[str]) -> Json:
    blocks: list[Json] = []
    for depth, weights in enumerate(old["layers"]["weights"], 1):
        reads = [blocks[-1]["name"] if blocks else names, "bias"]
        block = {"name": f"layer {depth}", "reads": reads, "weights": weights}
        blocks.append({**block, "activation": old["layers"]["activation"]})
    blocks[-1]["activation"] = "linear"
    version = {"columns": list(range(len(names))), "members": [[blocks[-1]["name"]]]}
    if old["validation_loss"] is not None:
        version["validation_loss"] = old["validation_loss"]
    runs = [[run["solver"], run["epochs"], run["reason"]] for run in old["runs"]]
    step = {"action": "fit", "version": version, "runs": runs, "train_loss": old["train_loss"]}
    return {"blocks": blocks, "history": [step]}


def member_blocks(old: Json, number: int, owners: list[str], blocks: list[Json]) -> list[list[str]]:
    """Add one member's blocks. Gives its outputs in each version."""
    variant = old["variant"]
    member = old["members"][number - 1]

    def add(name: str, grown: Json, direct: list[Any], hidden: list[Any]) -> list[str]:
        units = [f"{name} units"] if grown["hidden"]["shape"][1] else []
        for each in units:
            block = {"name": each, "reads": [*hidden, "bias"], "weights": grown["hidden"]}
            blocks.append({**block, "activation": grown["activation"]})
        blocks.append(
            {"name": name, "reads": [*direct, "bias", *units], "weights": grown["output"]}
        )
        return units

    def columns_of(part: Json) -> list[str]:
        return list(dict.fromkeys(owners[i] for i in part["columns"]))

    stages: list[str] = []
    seen: list[str] = []
    units = []
    for stage in member["stages"]:
        own = columns_of(stage)
        seen = seen + own if variant in ("ilia3", "ilia4") else own
        stages.append(f"member {number} stage {len(stages) + 1}")
        units.append(add(stages[-1], stage["subnetwork"], [own], [seen]))
    if not member["tops"]:
        return [stages[: layer["n_stages"]] for layer in old["layers"]]
    outputs: list[list[str]] = [[]]
    for top in member["tops"]:
        name = f"member {number} top {len(outputs)}"
        reads = [columns_of(top)]
        if variant in ("ilia2", "ilia4"):
            chain = {"name": f"{name} chain", "reads": stages[: top["n_stages"]], "weights": None}
            blocks.append({**chain, "activation": old["target"]["objective"]["activation"]})
            add(name, top["subnetwork"], [*reads, chain["name"]], [])
            outputs.append([name])
        else:
            frozen = [each for own in units[top["first_stage"] : top["n_stages"]] for each in own]
            add(name, top["subnetwork"], [*reads, *frozen], [*reads, *frozen])
            outputs.append([*outputs[-1], name])
    return outputs[1:]


def stage(members: list[Json], position: int, group: Json, score: Json) -> Json:
    grown = [member["stages"][position]["subnetwork"] for member in members]
    reports = [each["report"] for each in grown]
    efforts = [report[phase] for report in reports for phase in ("direct", "pool")]
    return {
        "blocks": [f"member {k + 1} stage {position + 1}" for k in range(len(members))],
        "group": group["name"],
        "units": sum(each["hidden"]["shape"][1] for each in grown),
        **{
            what: sum(each[what] for each in efforts)
            for what in ("epochs", "candidates", "seconds")
        },
        "train_loss": sum(float(report["train_loss"]) for report in reports) / len(reports),
        **{f"validation_{name}": value for name, value in score.items()},
        "stop_reason": Counter(report["reason"] for report in reports).most_common(1)[0][0],
    }


def unsorted(marginals: np.ndarray, owners: list[str]) -> np.ndarray:
    """Typical rows, from quantiles that say nothing of how the columns go together."""
    columns = np.unique(owners[: marginals.shape[1]], return_inverse=True)[1]
    rows = np.tile(np.arange(len(marginals))[:, None], columns.max() + 1)
    return np.take_along_axis(
        marginals, np.random.default_rng(0).permuted(rows, axis=0)[:, columns], axis=0
    )


def ial(old: Json, owners: list[str], arrays: bytearray) -> Json:
    """`owners` names the column of each input."""
    blocks: list[Json] = []
    members = old["members"]
    outputs = [member_blocks(old, k + 1, owners, blocks) for k in range(len(members))]
    (n_rows,) = old["layers"][0]["ledger"]["exact"]["shape"]
    versions: list[Json] = []
    groups: list[Json] = []
    stages: list[Json] = []
    quantiles: list[np.ndarray] = []
    for number, layer in enumerate(old["layers"]):
        groups += layer["groups"]
        for group, score in zip(layer["groups"], layer["stage_scores"], strict=False):
            stages.append(stage(members, len(stages), group, score))
        quantiles.append(read(layer["marginals"], arrays))
        marginals = np.hstack([spread_over(each, len(quantiles[0])) for each in quantiles])
        version = {
            "columns": list(range(layer["n_columns"])),
            "members": [member[number] for member in outputs],
            **{f"validation_{name}": value for name, value in layer["score"].items()},
            "groups": [[group["name"], group["columns"]] for group in groups],
            "stages": list(range(len(stages))),
            "typical": appended(unsorted(marginals, owners), arrays),
            "n_rows": n_rows,
        }
        versions.append(version)
    history: list[Json] = [{"action": "fit", "version": versions.pop(0)}]
    latest = 0
    for addition in old["additions"]:
        given = {**versions.pop(0), "earlier": latest} if addition["accepted"] else None
        layout = old["encoding"]["names"][: len(history[latest]["version"]["columns"])]
        layout = [] if given else layout + addition["columns"]
        latest = len(history) if given else latest
        history.append({"action": "add", "version": given, "verdict": addition, "layout": layout})
    method = {name: old[name] for name in ("variant", "recipe", "seed")}
    method.update(n_rows=n_rows, grouped=False)
    return {"blocks": blocks, "stages": stages, "history": history, "method": method}
