"""Each operation, beside its result computed in one process.

Every rank can make every rank's values, so the expected result needs no communication.
"""

import functools
from dataclasses import dataclass

import torch
import torch.distributed as dist
from torch.distributed import ReduceOp

INTEGERS = [torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64]
FLOATS = [torch.float16, torch.bfloat16, torch.float32, torch.float64]
COMPLEX = [torch.complex64, torch.complex128]
DTYPES = [torch.bool, *INTEGERS, *FLOATS, *COMPLEX]
PAIRWISE = {
    "SUM": torch.add,
    "AVG": torch.add,
    "PRODUCT": torch.mul,
    "MIN": torch.minimum,
    "MAX": torch.maximum,
    "BAND": torch.bitwise_and,
    "BOR": torch.bitwise_or,
    "BXOR": torch.bitwise_xor,
}


def reductions_of(dtype):
    if dtype.is_complex:
        return ["SUM", "AVG"]  # torch.distributed refuses the others before they reach a backend
    if dtype.is_floating_point:
        return ["SUM", "AVG", "PRODUCT", "MIN", "MAX"]
    return [op for op in PAIRWISE if op != "AVG" or dtype != torch.bool]


@dataclass
class Case:
    dtype: torch.dtype = torch.float32
    rows: int = 5
    op: str = "SUM"
    strided: bool = False
    asynchronous: bool = False
    group: object = None

    def __post_init__(self):
        self.rank, self.size = dist.get_rank(self.group), dist.get_world_size(self.group)
        self.ranks = range(self.size)
        self.root = self.size - 1
        self.reduce_op = getattr(ReduceOp, self.op)

    def values(self, rank, part=0):
        """Small integers, so that sums and products are exact in every dtype and order."""
        generator = torch.Generator().manual_seed(100 * rank + part)
        drawn = torch.randint(-4, 5, (2 if self.dtype.is_complex else 1, self.rows, 3), generator=generator)
        if self.dtype.is_complex:
            return torch.complex(*drawn.double()).to(self.dtype)
        return drawn[0] > 0 if self.dtype == torch.bool else drawn[0].to(self.dtype)

    def laid_out(self, values):
        if not self.strided:
            return values.clone()
        return values.new_zeros(6, len(values))[::2].t().copy_(values)

    def mine(self, part=0):
        return self.laid_out(self.values(self.rank, part))

    def blank(self, times=1):
        return self.laid_out(torch.ones(times * self.rows, 3, dtype=self.dtype))

    def reduced(self, part=0):
        total = functools.reduce(PAIRWISE[self.op], (self.values(rank, part) for rank in self.ranks))
        if self.op != "AVG":
            return total
        if self.dtype.is_complex:
            return torch.complex(total.real / self.size, total.imag / self.size)
        return total.div(self.size, rounding_mode="trunc" if self.dtype in INTEGERS else None)

    def global_rank(self, rank):
        return dist.get_global_rank(self.group, rank) if self.group else rank

    def call(self, function, *arguments, **options):
        work = function(*arguments, group=self.group, async_op=self.asynchronous, **options)
        if self.asynchronous:
            (work if isinstance(work, torch.Future) else work.get_future()).wait()


def all_reduce(c):
    tensor = c.mine()
    c.call(dist.all_reduce, tensor, op=c.reduce_op)
    return [tensor], [c.reduced()]


def all_reduce_coalesced(c):
    tensors = [c.mine(part) for part in range(3)]
    c.call(dist.all_reduce_coalesced, tensors, op=c.reduce_op)
    return tensors, [c.reduced(part) for part in range(3)]


def reduce(c):
    tensor = c.mine()
    c.call(dist.reduce, tensor, c.global_rank(c.root), op=c.reduce_op)
    return [tensor], [c.reduced() if c.rank == c.root else c.values(c.rank)]


def reduce_scatter(c):
    output, inputs = c.blank(), [c.mine(part) for part in c.ranks]
    c.call(dist.reduce_scatter, output, inputs, op=c.reduce_op)
    return [output, *inputs], [c.reduced(c.rank), *(c.values(c.rank, part) for part in c.ranks)]


def reduce_scatter_tensor(c):
    values = torch.cat([c.values(c.rank, part) for part in c.ranks])
    output, whole = c.blank(), c.laid_out(values)
    c.call(dist.reduce_scatter_tensor, output, whole, op=c.reduce_op)
    return [output, whole], [c.reduced(c.rank), values]


def reduce_scatter_tensor_coalesced(c):
    outputs = [c.blank(), c.blank()]
    with dist._coalescing_manager(c.group):
        for index, output in enumerate(outputs):
            whole = c.laid_out(torch.cat([c.values(c.rank, part + 10 * index) for part in c.ranks]))
            dist.reduce_scatter_tensor(output, whole, op=c.reduce_op, group=c.group)
    return outputs, [c.reduced(c.rank), c.reduced(c.rank + 10)]


def broadcast(c):
    tensor = c.mine()
    c.call(dist.broadcast, tensor, c.global_rank(c.root))
    return [tensor], [c.values(c.root)]


def all_gather(c):
    outputs = [c.blank() for __ in c.ranks]
    c.call(dist.all_gather, outputs, c.mine())
    return outputs, [c.values(rank) for rank in c.ranks]


def all_gather_into_tensor(c):
    output = c.blank(c.size)
    c.call(dist.all_gather_into_tensor, output, c.mine())
    return [output], [torch.cat([c.values(rank) for rank in c.ranks])]


def all_gather_coalesced(c):
    lists = [[c.blank(), c.blank()] for __ in c.ranks]
    c.call(dist.all_gather_coalesced, lists, [c.mine(0), c.mine(1)])
    return [t for pair in lists for t in pair], [c.values(rank, part) for rank in c.ranks for part in (0, 1)]


def all_gather_into_tensor_coalesced(c):
    outputs = [c.blank(c.size), c.blank(c.size)]
    with dist._coalescing_manager(c.group):
        for part, output in enumerate(outputs):
            dist.all_gather_into_tensor(output, c.mine(part), group=c.group)
    return outputs, [torch.cat([c.values(rank, part) for rank in c.ranks]) for part in (0, 1)]


def gather(c):
    outputs = [c.blank() for __ in c.ranks] if c.rank == c.root else []
    c.call(dist.gather, c.mine(), outputs or None, c.global_rank(c.root))
    return outputs, [c.values(rank) for rank in range(len(outputs))]


def gather_single(c):
    output = c.blank(c.size) if c.rank == c.root else None
    c.call(dist.gather_single, c.mine(), output, c.global_rank(c.root))
    return ([], []) if output is None else ([output], [torch.cat([c.values(rank) for rank in c.ranks])])


def scatter(c):
    output, inputs = c.blank(), [c.mine(part) for part in c.ranks] if c.rank == c.root else None
    c.call(dist.scatter, output, inputs, c.global_rank(c.root))
    return [output], [c.values(c.root, c.rank)]


def all_to_all(c):
    outputs = [c.blank() for __ in c.ranks]
    c.call(dist.all_to_all, outputs, [c.mine(part) for part in c.ranks])
    return outputs, [c.values(rank, c.rank) for rank in c.ranks]


def all_to_all_single(c):
    output = c.blank(c.size)
    c.call(dist.all_to_all_single, output, c.laid_out(torch.cat([c.values(c.rank, part) for part in c.ranks])))
    return [output], [torch.cat([c.values(rank, c.rank) for rank in c.ranks])]


def send_and_receive(c):
    received, source = c.blank(), (c.rank - 1) % c.size
    sending = dist.isend(c.mine(), c.global_rank((c.rank + 1) % c.size), group=c.group)
    dist.irecv(received, c.global_rank(source), group=c.group).wait()
    sending.wait()
    return [received], [c.values(source)]


REDUCING = [
    all_reduce,
    all_reduce_coalesced,
    reduce,
    reduce_scatter,
    reduce_scatter_tensor,
    reduce_scatter_tensor_coalesced,
]
MOVING = [
    broadcast,
    all_gather,
    all_gather_into_tensor,
    all_gather_coalesced,
    all_gather_into_tensor_coalesced,
    gather,
    *([gather_single] if hasattr(dist, "gather_single") else []),
    scatter,
    all_to_all,
    all_to_all_single,
    send_and_receive,
]


def every_case(**options):
    """Each operation with each dtype and reduction."""
    for dtype in DTYPES:
        yield from ((call, Case(dtype, **options)) for call in MOVING)
        yield from ((call, Case(dtype, op=op, **options)) for call in REDUCING for op in reductions_of(dtype))


def verify(cases):
    """Runs every case before it fails, so that the ranks stay in step."""
    wrong = [f"{call.__name__}: {case}" for call, case in cases if not same(*call(case))]
    assert not wrong, "\n".join(wrong[:20])


def same(found, expected):
    return len(found) == len(expected) and all(map(torch.equal, found, expected))
