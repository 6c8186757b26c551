"""Turns a case into a model, and runs that in the way that its setting says."""

import numpy as np
import onnxruntime as ort
from onnx import helper
from sessions import PROVIDER, Array, Feeds, parts

from .generate import Case, Level
from .nodes import Value, distinct, make_model, quiet_options


class Model:
    """A value whose node is not in the case becomes an input."""

    def __init__(self, case: Case) -> None:
        self.case = case
        made = [result for node in case.nodes for result in node.results]
        read = distinct(operand for node in case.nodes for operand in node.operands)
        self.constants = [each for each in read if each.stored is not None]
        self.inputs = [v for v in read if v not in made and (v.stored is None or v.is_listed)]
        self.outputs = [each for each in made if each not in read or each.is_output]
        self.outputs += [each for each in self.inputs if each.is_output]
        graph = helper.make_graph(
            [node.proto for node in case.nodes],
            "fuzz",
            [each.info(self.declared_shape(each)) for each in self.inputs],
            [each.info() for each in self.outputs],
            [each.tensor(self.held_in_the_model(each)) for each in self.constants],
        )
        self.serialized = make_model(case.setting.opset, graph)

    def declared_shape(self, value: Value) -> list[int | str] | None:
        setting = self.case.setting
        if value.stored is not None:
            return list(value.stored.shape)
        if setting.hides_ranks or value.has_no_shape:
            return None
        return [
            sizes[0]
            if min(sizes) == max(sizes) and not (setting.hides_sizes and axis % 2 == 0)
            else "n" + "_".join(map(str, sizes))
            for axis, sizes in enumerate(value.sizes)
        ]

    def held_in_the_model(self, value: Value) -> Array:
        is_replaced = value.name in self.case.setting.replaced
        return np.ones_like(value.stored) if is_replaced else value.stored

    def feeds(self, run: int) -> Feeds:
        return {v.name: v.arrays[run].copy() for v in self.inputs if v.arrays[run] is not v.stored}

    def spare_inputs(self) -> dict[Value, Value]:
        """By output, an input that it may overwrite, since only earlier nodes need that."""
        sources: dict[Value, set[Value]] = {}
        direct: dict[Value, list[Value]] = {}
        for node in self.case.nodes:
            found = {*node.operands}.union(*(sources.get(each, ()) for each in node.operands))
            sources |= dict.fromkeys(node.results, found)
            direct |= dict.fromkeys(node.results, node.operands)
        spare = {}
        for given in (each for each in self.inputs if each.stored is None and not each.is_output):
            users = [each for each in self.outputs if given in sources.get(each, ())]
            if len(users) == 1 and given not in direct[users[0]]:
                if (users[0].sizes, users[0].dtype) == (given.sizes, given.dtype):
                    spare[users[0]] = given
        return spare


class Session:
    def __init__(self, model: Model, level: Level, on_quoin: bool) -> None:
        self.model, self.setting = model, model.case.setting
        self.replacements = {  # They must outlive the session.
            each.name: ort.OrtValue.ortvalue_from_numpy(each.stored)
            for each in model.constants
            if each.name in self.setting.replaced
        }
        forced = on_quoin and self.setting.forced
        try:
            self.session = self.open(level, on_quoin, forced)
        except Exception as error:  # ONNX Runtime's exceptions share no narrower base.
            if "fallback to CPU EP has been explicitly disabled" not in str(error):
                raise
            self.session = self.open(level, on_quoin, forced=False)
        self.spare = model.spare_inputs() if self.setting.binds else {}

    def open(self, level: Level, on_quoin: bool, forced: bool) -> ort.InferenceSession:
        options = quiet_options(level, int(self.setting.provider_options["max_threads"]))
        options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
        options.add_session_config_entry("session.disable_cpu_ep_fallback", str(int(forced)))
        for name, value in self.replacements.items():
            options.add_initializer(name, value)
        if on_quoin:
            devices = [device for device in ort.get_ep_devices() if device.ep_name == PROVIDER]
            options.add_provider_for_devices(devices, self.setting.provider_options)
        return ort.InferenceSession(self.model.serialized, options, enable_fallback=False)

    def nodes_on_quoin(self) -> int:
        return sum(map(len, parts(self.session)))

    def run(self, run: int) -> list[Array]:
        inputs, outputs, feeds = self.model.inputs, self.model.outputs, self.model.feeds(run)
        can_bind = all(each.rank for each in inputs) and all(
            each.rank and each.arrays[run].size and each not in inputs for each in outputs
        )
        if self.setting.binds and can_bind:
            results = self.run_bound(run, feeds)
        else:
            # An input that is an output too comes back as a view, which would outlive `feeds`.
            results = [array.copy() for array in self.session.run(None, feeds)]
        for each in inputs:
            if each.name in feeds and each not in self.spare.values():
                if feeds[each.name].tobytes() != each.arrays[run].tobytes():
                    raise RuntimeError(f"the input {each.name} was overwritten")
        return results

    def run_bound(self, run: int, feeds: Feeds) -> list[Array]:
        binding, results = self.session.io_binding(), []
        for name, array in feeds.items():
            binding.bind_input(name, "cpu", 0, array.dtype, array.shape, array.ctypes.data)
        for output in self.model.outputs:
            spare = self.spare.get(output)
            array = feeds[spare.name] if spare else np.full_like(output.arrays[run], 77)
            binding.bind_output(output.name, "cpu", 0, array.dtype, array.shape, array.ctypes.data)
            results.append(array)
        self.session.run_with_iobinding(binding)
        return results
