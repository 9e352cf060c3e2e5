"""What Horovod 0.28.1 needs to build and work beside today's compilers and frameworks."""

from __future__ import annotations

from ..fixes import Fix, SourceEdit

_TAPE = "horovod/tensorflow/__init__.py"
_KERAS = "horovod/_keras/__init__.py"
_CALLBACKS = "horovod/_keras/callbacks.py"

_UNWRAP = '''def unwrapped(variable):
    """Keras 3 keeps TensorFlow's variable inside one of its own."""
    return variable if hasattr(variable, 'ref') else getattr(variable, 'value', variable)


'''
# Keras 3 calls none of the methods that Horovod overrides, so each rank would train alone without a word.
_KERAS_3_OPTIMIZER = """\
    if hasattr(optimizer, 'stateless_apply'):
        if backward_passes_per_step != 1:
            raise ValueError("With Keras 3, give the optimizer gradient_accumulation_steps instead.")
        allreduce_all = hvd._make_allreduce_grads_fn(
            name or 'Distributed' + type(optimizer).__name__, device_dense, device_sparse, compression,
            sparse_as_dense, op, gradient_predivide_factor, groups, process_set=process_set)

        def apply(self, grads, trainable_variables=None):
            variables = self._trainable_variables if trainable_variables is None else trainable_variables
            reduced = allreduce_all(list(grads), [unwrapped(each) for each in variables])
            return type(optimizer).apply(self, reduced, trainable_variables)

        distributed = type(type(optimizer).__name__, (type(optimizer),), {'apply': apply})
        return distributed.from_config(optimizer.get_config())

"""
_ADJUSTABLE = "hasattr(self.model.optimizer.momentum, 'assign')"
_IMPORT = "from horovod.tensorflow.util import unwrapped\n"


def _before(file: str, place: str, text: str) -> SourceEdit:
    return SourceEdit(file, place, text + place)


FIXES = (
    Fix(
        "horovod",
        "0.28.1",
        "0.29",
        (
            # Debug information makes the build much slower and the library many times larger.
            SourceEdit("setup.py", "'RelWithDebInfo'", "'Release'"),
            # MPICH's launcher calls itself Hydra, and names MPICH only if its build folder did.
            SourceEdit(
                "horovod/runner/mpi_run.py", "'MPICH' in output:", "'MPICH' in output or output.startswith('HYDRA'):"
            ),
        ),
    ),
    # Its headers no longer bring these in by the way.
    Fix(
        "gcc",
        "13",
        "",
        (
            _before("horovod/common/group_table.h", "#include <mutex>", "#include <cstdint>\n#include <string>\n"),
            _before("horovod/common/common.h", "#include <memory>", "#include <stdexcept>\n"),
        ),
    ),
    # It notices an assignment to this member even in a template that nothing uses.
    Fix(
        "gcc",
        "14",
        "",
        (
            SourceEdit(
                "third_party/flatbuffers/include/flatbuffers/stl_emulation.h",
                "const size_type count_;",
                "size_type count_;",
            ),
        ),
    ),
    # Its optimisers take zero_grad(set_to_none=...).
    Fix(
        "pytorch",
        "1.7",
        "",
        (
            SourceEdit("horovod/torch/optimizer.py", "def zero_grad(self):", "def zero_grad(self, *args, **kwargs):"),
            SourceEdit("horovod/torch/optimizer.py", "self).zero_grad()", "self).zero_grad(*args, **kwargs)"),
        ),
    ),
    # Horovod's generated headers are for its own FlatBuffers, but it prefers whichever TensorFlow has.
    Fix(
        "tensorflow",
        "2.10",
        "",
        (
            SourceEdit(
                "horovod/tensorflow/CMakeLists.txt",
                "flatbuffers/flatbuffers.h PATHS ${Tensorflow_INCLUDE_DIRS}",
                "flatbuffers/flatbuffers.h PATHS ${FLATBUFFERS_INCLUDE_PATH}",
            ),
        ),
    ),
    # The XLA kernels are for GPUs only, and their headers have moved since.
    Fix(
        "tensorflow",
        "2.16",
        "",
        (SourceEdit("horovod/tensorflow/xla_mpi_ops.cc", "#if TENSORFLOW_VERSION >= 2006000000", "#if 0"),),
    ),
    # Keras 3.
    Fix(
        "tensorflow",
        "2.16",
        "",
        (
            _before("horovod/tensorflow/util.py", "def vars_to_refs(", _UNWRAP),
            _before(_TAPE, "_IS_TF2 = ", _IMPORT),
            SourceEdit(_TAPE, "add(source.ref())", "add(unwrapped(source).ref())"),
            _before(
                _TAPE,
                "            gradients = super(self.__class__, self).gradient(",
                "            sources = [unwrapped(each) for each in sources]\n",
            ),
            _before(
                "horovod/tensorflow/functions.py",
                "    if inplace:\n        vars_by_device",
                f"    {_IMPORT}    variables = [unwrapped(each) for each in variables]\n",
            ),
            _before(_KERAS, "_PRE_TF_2_4_0 = ", _IMPORT),
            _before(_KERAS, "    class _DistributedOptimizer(", _KERAS_3_OPTIMIZER),
            _before(_CALLBACKS, "class BroadcastGlobalVariablesCallbackImpl(", _IMPORT),
            SourceEdit(_CALLBACKS, "var.ref()", "unwrapped(var).ref()"),
            SourceEdit(_CALLBACKS, "self.model.optimizer.variables()", "self.model.optimizer.variables"),
            SourceEdit(_CALLBACKS, "self.model.optimizer.lr", "unwrapped(self.model.optimizer.learning_rate)"),
            # Its momentum is a plain number, which a compiled training step has taken in for good.
            SourceEdit(_CALLBACKS, "and self.momentum_correction:", f"and self.momentum_correction and {_ADJUSTABLE}:"),
            # TensorFlow keeps the helpers that Keras itself has dropped.
            SourceEdit(_CALLBACKS, "self.backend = backend", "self.backend = tf.keras.backend"),
        ),
    ),
)
