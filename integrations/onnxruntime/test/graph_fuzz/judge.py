"""Finds out whether a case fails, whose fault that is, and the smallest case that fails alike."""

import os
import signal
from collections.abc import Callable
from dataclasses import dataclass, replace

from onnx import helper

from .compare import difference
from .execute import Model, Session
from .generate import Case, Level
from .nodes import Value

SECONDS_TO_HANG = 120


@dataclass(frozen=True)
class Verdict:
    fault: str | None = None
    is_the_hosts: bool = False  # The CPU provider alone fails too.
    nodes_on_quoin: int = 0

    @property
    def kind(self) -> str | None:
        """Of Quoin's fault: error, shape, values or crash."""
        return self.fault.split()[0] if self.fault and not self.is_the_hosts else None


Judge = Callable[[Case], Verdict]


def attempt(case: Case, level: Level, on_quoin: bool) -> Verdict:
    model, taken, when = Model(case), 0, "at creation"
    results = []
    try:
        session = Session(model, level, on_quoin)
        taken = session.nodes_on_quoin()
        for run in case.runs:
            when = f"in run {run}"
            results.append(session.run(run))
    except Exception as error:  # ONNX Runtime's exceptions share no narrower base.
        return Verdict(f"error {when}: {str(error).split('Status Message:')[-1].strip()[-250:]}")
    for run, arrays in zip(case.runs, results, strict=True):
        if fault := difference(case.nodes, model.outputs, arrays, run):
            return Verdict(fault, nodes_on_quoin=taken)
    return Verdict(nodes_on_quoin=taken)


def judge_results(case: Case) -> Verdict:
    level = case.setting.level
    verdict = attempt(case, level, on_quoin=True)
    # Quoin sees the graph after the basic rewrites, whose faults the later ones may hide.
    levels = [level, Level.ORT_ENABLE_BASIC] if level == Level.ORT_ENABLE_ALL else [level]
    if verdict.fault and any(attempt(case, each, on_quoin=False).fault for each in levels):
        return replace(verdict, is_the_hosts=True)
    return verdict


def judge_crash(case: Case) -> Verdict:
    """Each attempt has a process of its own."""

    def exit_code(on_quoin: bool) -> int:
        child = os.fork()
        if child == 0:
            signal.alarm(SECONDS_TO_HANG)
            attempt(case, case.setting.level, on_quoin)
            os._exit(0)
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])

    code = exit_code(on_quoin=True)
    return Verdict(f"crash with exit code {code}", bool(exit_code(False))) if code else Verdict()


def shrink(case: Case, kind: str, judge: Judge) -> Case:
    for _ in range(2):
        for node in reversed(case.nodes):
            fewer = replace(case, nodes=[each for each in case.nodes if each is not node])
            if fewer.nodes and judge(fewer).kind == kind:
                case = fewer
        for index in reversed(range(len(case.runs))):
            fewer = replace(case, runs=case.runs[:index] + case.runs[index + 1 :])
            if fewer.runs and judge(fewer).kind == kind:
                case = fewer
    return case


def describe(case: Case) -> list[str]:
    setting, model = case.setting, Model(case)

    def operand(value: Value) -> str:
        if value.stored is None:
            shapes = dict.fromkeys(str(list(value.arrays[run].shape)) for run in case.runs)
            dtype = f" {value.dtype}" if value in model.inputs and value.dtype != "float32" else ""
            return value.name + "|".join(shapes) + dtype
        role = "listed" if value.is_listed else "replaced" if value.name in setting.replaced else ""
        short = 0 < value.stored.size <= 8
        text = value.stored.tolist() if short else f"const{list(value.stored.shape)}"
        return f"{role} {text}".strip()

    switches = [name for name, state in vars(setting).items() if state is True]
    if setting.binds:
        switches += [f"{a.name} over {b.name}" for a, b in model.spare_inputs().items()]
    lines = [
        f"opset {setting.opset}, {setting.level.name}, {setting.provider_options}, {switches}, "
        f"runs {case.runs}, outputs {[each.name for each in model.outputs]}"
    ]
    for node in case.nodes:
        by_name = {each.name: each for each in node.operands}
        arguments = [operand(by_name[name]) if name else "-" for name in node.proto.input]
        for each in node.proto.attribute:
            shown = "..." if each.HasField("g") else helper.get_attribute_value(each)
            arguments.append(f"{each.name}={shown}")
        lines.append(f"{', '.join(node.proto.output)} = {node.kind}({', '.join(arguments)})")
    return lines
