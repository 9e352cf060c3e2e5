#include "core/algorithms.h"

#include <cmath>

namespace torch_mpi::algorithms {
namespace {

// A round of messages costs about as much as moving this many bytes.
constexpr size_t kLatencyBytes = 32 << 10;
// An exchange talks to this many peers at a time.
constexpr int kPeersAtOnce = 32;

int shifted(const Schedule& schedule, int distance) {
  return ((schedule.rank + distance) % schedule.size + schedule.size) % schedule.size;
}

size_t longest(const std::vector<Span>& spans) {
  return std::max_element(spans.begin(), spans.end(), [](Span a, Span b) { return a.bytes < b.bytes; })->bytes;
}

// A lane with the two scratch buffers that belong to it.
struct Track {
  Schedule& schedule;
  size_t index;

  Lane& lane() const { return schedule.lanes[index]; }
  Span scratch(size_t which, size_t bytes) const { return schedule.memory.scratch(2 * index + which, bytes); }
};

// Deals segments to the lanes in turn. No bytes still make one segment, so that ranks which disagree find out.
template <typename Plan>
void forEachSegment(Schedule& schedule, size_t bytes, size_t segment, Plan plan) {
  for (size_t index = 0; index == 0 || index * segment < bytes; ++index) {
    plan(Track{schedule, index % kLanes}, index * segment);
  }
}

struct Tree {
  std::optional<int> parent;
  std::vector<int> children;
};

// A binomial tree has the fewest rounds; a chain moves the fewest bytes, once there are enough segments to fill it.
Tree treeFor(const Schedule& schedule, size_t bytes, int root) {
  const int position = shifted(schedule, -root);
  Tree tree;
  if (bytes > schedule.size * schedule.memory.segmentBytes()) {
    if (position > 0) {
      tree.parent = shifted(schedule, -1);
    }
    if (position + 1 < schedule.size) {
      tree.children.push_back(shifted(schedule, 1));
    }
    return tree;
  }
  for (int bit = 1; bit < schedule.size; bit *= 2) {
    if (position & bit) {
      tree.parent = shifted(schedule, -bit);
      break;
    }
    if (position + bit < schedule.size) {
      tree.children.push_back(shifted(schedule, bit));
    }
  }
  return tree;
}

void ringAllgather(const Schedule& schedule, Lane& lane, const std::vector<Span>& blocks) {
  for (int step = 0; step + 1 < schedule.size; ++step) {
    lane.send(shifted(schedule, 1), blocks[shifted(schedule, -step)]);
    lane.receive(shifted(schedule, -1), blocks[shifted(schedule, -step - 1)]);
    lane.wait();
  }
}

// Each block goes once round the ring, gathering every rank's value, and stops at the rank that it belongs to.
void ringReduceScatter(Track track, const Reducer& reducer, Span output, const std::vector<Span>& blocks) {
  const Schedule& schedule = track.schedule;
  Lane& lane = track.lane();
  Span outgoing = blocks[shifted(schedule, -1)];
  if (schedule.size == 1) {
    lane.copy(output, outgoing);
  }
  for (int step = 1; step < schedule.size; ++step) {
    const Span mine = blocks[shifted(schedule, -step - 1)];
    const Span incoming = track.scratch(step % 2, mine.bytes);
    lane.send(shifted(schedule, 1), outgoing);
    lane.receive(shifted(schedule, -1), incoming);
    lane.wait();
    outgoing = step + 1 == schedule.size ? output : incoming;
    lane.combine(reducer, outgoing, mine, incoming);
  }
  lane.conclude(reducer, output);
}

// Each slice is reduced and handed round before the next is touched, while it is still in the cache.
void ringAllreduce(Schedule& schedule, const Reducer& reducer, Span data) {
  const size_t sliceBytes = schedule.size * schedule.memory.segmentBytes();
  const size_t element = reducer.elementBytes();
  std::vector<Span> blocks(schedule.size);
  forEachSegment(schedule, data.bytes, sliceBytes, [&](Track track, size_t offset) {
    const Span slice = data.slice(offset, sliceBytes);
    const size_t blockBytes = (slice.bytes / element + schedule.size - 1) / schedule.size * element;
    for (size_t owner = 0; owner < blocks.size(); ++owner) {
      blocks[owner] = slice.slice(owner * blockBytes, blockBytes);
    }
    ringReduceScatter(track, reducer, blocks[schedule.rank], blocks);
    ringAllgather(schedule, track.lane(), blocks);
  });
}

// Ranks beyond the largest power of two hand their value to a partner and get the result back.
void doublingAllreduce(Schedule& schedule, const Reducer& reducer, Span data) {
  const Track track{schedule, 0};
  Lane& lane = track.lane();
  const int rank = schedule.rank;
  int core = 1;
  while (core * 2 <= schedule.size) {
    core *= 2;
  }
  if (rank >= core) {
    lane.send(rank - core, data);
    lane.wait();
    lane.receive(rank - core, data);
    lane.wait();
    return;
  }
  const Span incoming = track.scratch(0, data.bytes);
  const bool hasPartner = rank + core < schedule.size;
  if (hasPartner) {
    lane.receive(rank + core, incoming);
    lane.wait();
    lane.combine(reducer, data, data, incoming);
  }
  for (int bit = 1; bit < core; bit *= 2) {
    const int peer = rank ^ bit;
    lane.send(peer, data);
    lane.receive(peer, incoming);
    lane.wait();
    // The lower rank's value goes first on both sides: min(0.0, -0.0) depends on the order.
    lane.combine(reducer, data, rank < peer ? data : incoming, rank < peer ? incoming : data);
  }
  lane.conclude(reducer, data);
  if (hasPartner) {
    lane.send(rank + core, data);
    lane.wait();
  }
}

// Costs in bytes moved; reducing a byte counts as moving half of one.
bool ringIsCheaper(int size, size_t bytes) {
  const double rounds = std::floor(std::log2(size)) + ((size & (size - 1)) ? 2 : 0);
  const double doubling = rounds * (kLatencyBytes + 1.5 * bytes);
  const double ring = (size - 1) * (2.0 * kLatencyBytes + 2.5 * bytes / size);
  return ring <= doubling;
}

}  // namespace

void broadcast(Schedule& schedule, Span data, int root) {
  const Tree tree = treeFor(schedule, data.bytes, root);
  const size_t segment = schedule.memory.segmentBytes();
  forEachSegment(schedule, data.bytes, segment, [&](Track track, size_t offset) {
    Lane& lane = track.lane();
    const Span piece = data.slice(offset, segment);
    if (tree.parent) {
      lane.receive(*tree.parent, piece);
      lane.wait();
    }
    // The last child has the largest subtree to serve.
    std::for_each(tree.children.rbegin(), tree.children.rend(), [&](int child) { lane.send(child, piece); });
    lane.wait();
  });
}

void exchange(Schedule& schedule, const PeerSpans& outputs, const PeerSpans& inputs) {
  Lane& lane = schedule.lanes[0];
  if (outputs[schedule.rank] && inputs[schedule.rank]) {
    lane.copy(*outputs[schedule.rank], *inputs[schedule.rank]);
  }
  for (int distance = 1; distance < schedule.size; ++distance) {
    if (const int peer = shifted(schedule, distance); inputs[peer]) {
      lane.send(peer, *inputs[peer]);
    }
    if (const int peer = shifted(schedule, -distance); outputs[peer]) {
      lane.receive(peer, *outputs[peer]);
    }
    if (distance % kPeersAtOnce == 0 || distance + 1 == schedule.size) {
      lane.wait();
    }
  }
}

void allgather(Schedule& schedule, const std::vector<Span>& outputs, Span input) {
  Lane& lane = schedule.lanes[0];
  const Span mine = outputs[schedule.rank];
  lane.copy(mine, input);
  if (longest(outputs) > kLatencyBytes) {
    ringAllgather(schedule, lane, outputs);
  } else {
    exchange(schedule, PeerSpans(outputs.begin(), outputs.end()), PeerSpans(schedule.size, mine));
  }
}

void allreduce(Schedule& schedule, const Reducer& reducer, Span data) {
  if (data.bytes > kLatencyBytes && ringIsCheaper(schedule.size, data.bytes)) {
    ringAllreduce(schedule, reducer, data);
  } else {
    doublingAllreduce(schedule, reducer, data);
  }
}

void reduce(Schedule& schedule, const Reducer& reducer, Span data, int root) {
  const Tree tree = treeFor(schedule, data.bytes, root);
  const size_t segment = schedule.memory.segmentBytes();
  forEachSegment(schedule, data.bytes, segment, [&](Track track, size_t offset) {
    Lane& lane = track.lane();
    Span partial = data.slice(offset, segment);
    for (const int child : tree.children) {
      const Span incoming = track.scratch(0, partial.bytes);
      const Span sum = tree.parent ? track.scratch(1, partial.bytes) : partial;
      lane.receive(child, incoming);
      lane.wait();
      lane.combine(reducer, sum, partial, incoming);
      partial = sum;
    }
    if (tree.parent) {
      lane.send(*tree.parent, partial);
      lane.wait();
    } else {
      lane.conclude(reducer, partial);
    }
  });
}

void reduceScatter(Schedule& schedule, const Reducer& reducer, Span output, const std::vector<Span>& inputs) {
  const size_t segment = schedule.memory.segmentBytes();
  std::vector<Span> blocks(schedule.size);
  forEachSegment(schedule, longest(inputs), segment, [&](Track track, size_t offset) {
    std::transform(inputs.begin(), inputs.end(), blocks.begin(), [&](Span in) { return in.slice(offset, segment); });
    ringReduceScatter(track, reducer, output.slice(offset, segment), blocks);
  });
}

}  // namespace torch_mpi::algorithms
