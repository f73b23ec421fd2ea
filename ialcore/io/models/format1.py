"""The migration from format 1. It rewrites model.json; the arrays stay where they are.

The hashes and roles of the training rows are left behind on purpose.
"""

import json
from collections import Counter
from math import prod
from typing import Any

import numpy as np

from ialcore.data.spelling import level_key
from ialcore.io.models.format import CODE

Json = dict[str, Any]


def migrated(text: bytes, arrays: bytes, notes: Json) -> Json:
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
    return {**json.loads(text, object_hook=rewritten), "notes": kept}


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


def network(old: Json, arrays: bytes, notes: Json) -> Json:
    encoding = old["encoding"]
    target = old["target"]
    names = encoding["names"]
    codes = encoding["codes"]
    facts = zip(names, encoding["categories"], encoding["two_valued"], strict=True)
    new = {
        "type": "network",
        "header": header(encoding),
        "columns": [
            {**column(name, levels, notes if encoding["named"] else {}), "two_valued": two_valued}
            for name, levels, two_valued in facts
        ],
        "codes": codes,
        "target": {name: target[name] for name in target if name != "objective"}
        | target["objective"],
    }
    if "runs" in old:
        return new | plain(old, names)
    owners = np.frombuffer(arrays, CODE, codes["shape"][0], codes["offset"])["column"]
    return new | ial(old, [names[j] for j in owners])


def plain(old: Json, names: list[str]) -> Json:
    blocks: list[Json] = []
    for depth, weights in enumerate(old["layers"]["weights"], 1):
        reads = [blocks[-1]["name"] if blocks else names, "bias"]
        block = {"name": f"layer {depth}", "reads": reads, "weights": weights}
        blocks.append({**block, "activation": old["layers"]["activation"]})
    blocks[-1]["activation"] = "linear"
    version = {"n_columns": len(names), "members": [[blocks[-1]["name"]]]}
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


def ial(old: Json, owners: list[str]) -> Json:
    """`owners` names the column of each input."""
    blocks: list[Json] = []
    members = old["members"]
    versions = []
    outputs = [member_blocks(old, k + 1, owners, blocks) for k in range(len(members))]
    for number, layer in enumerate(old["layers"]):
        first = layer["n_stages"] - len(layer["stage_scores"])
        scored = enumerate(zip(layer["groups"], layer["stage_scores"], strict=False), first)
        version = {
            "n_columns": layer["n_columns"],
            "members": [member[number] for member in outputs],
            **{f"validation_{name}": value for name, value in layer["score"].items()},
            "groups": [[group["name"], group["columns"]] for group in layer["groups"]],
            "stages": [stage(members, position, *pair) for position, pair in scored],
            "marginals": layer["marginals"],
        }
        versions.append(version)
    history: list[Json] = [{"action": "fit", "version": versions.pop(0)}]
    for addition in old["additions"]:
        given = versions.pop(0) if addition["accepted"] else None
        history.append({"action": "add", "version": given, "addition": addition})
    method = {name: old[name] for name in ("variant", "recipe", "seed")}
    (n_rows,) = old["layers"][0]["ledger"]["exact"]["shape"]
    method.update(folds=None, n_rows=n_rows, grouped=False)
    return {"blocks": blocks, "history": history, "method": method}
