#include "core/operation.h"

namespace torch_mpi {
namespace {

using namespace std::chrono_literals;

// What a rank sent before it left may be overtaken by its notice.
constexpr auto kInFlightGrace = 2s;
constexpr auto kListenAfter = 100ms;

}  // namespace

Queue* Operation::queue() const {
  return kind_ == Kind::Collective ? &group_->collectives : kind_ == Kind::Message ? &group_->messages : nullptr;
}

void Operation::enqueue() {
  if (Queue* line = queue()) {
    ticket_ = line->issued++;
  }
}

bool Operation::advance(Clock::time_point now, Departures& departures) {
  if (const Queue* line = queue(); !started_ && line && line->serving != ticket_) {
    return false;
  }
  if (!timedFrom_ && (kind_ == Kind::Collective || awaited_.load(std::memory_order_relaxed))) {
    timedFrom_ = now;
  }
  try {
    bool moved = false;
    inContext([&] { moved = move(); });
    if (moved || !lastMoved_) {
      lastMoved_ = now;
    } else {
      checkPatience(now, departures);
    }
    return moved;
  } catch (const std::exception& problem) {
    fail(problem.what());
    return true;
  }
}

bool Operation::move() {
  bool moved = false;
  if (!started_) {
    if (kind_ == Kind::Collective && !group_->failure.empty()) {
      throw std::runtime_error("the group is out of step since an earlier failure (" + group_->failure + ")");
    }
    if (!ready()) {
      return false;
    }
    start();
    moved = true;
  }
  bool finished = true;
  for (LaneRun& run : runs_) {
    moved |= run.advance();
    finished &= run.finished();
  }
  if (finished) {
    storeResults();
    end();
  }
  return moved;
}

void Operation::start() {
  Schedule schedule{group_->rank, group_->size(), memory()};
  plan(schedule);
  const bool collective = kind_ == Kind::Collective;
  for (size_t lane = 0; lane < kLanes; ++lane) {
    // Tags change from one collective to the next, so that what a mismatched one leaves over is not taken for data.
    const int reserved = group_->firstReservedTag + static_cast<int>((ticket_ * kLanes + lane) % kReservedTags);
    runs_[lane].start(std::move(schedule.lanes[lane]), *group_, memory(), collective ? reserved : tag_, collective);
  }
  started_ = true;
  if (kind_ == Kind::Message) {
    ++group_->messages.serving;
  }
}

void Operation::checkPatience(Clock::time_point now, Departures& departures) {
  const bool late = timedFrom_ && timeout_ > 0ms && now - *timedFrom_ > std::chrono::duration<double>(timeout_);
  if (!late && now - *lastMoved_ < kListenAfter) {
    return;
  }
  departures.listen();
  std::string awaited = "earlier work";
  for (const LaneRun& run : runs_) {
    if (const auto peer = run.awaitedPeer()) {
      awaited = *peer == kAnyPeer ? "any rank" : "rank " + std::to_string(*peer);
      if (timedFrom_ && now - *lastMoved_ > kInFlightGrace && hasLeft(*peer, now - kInFlightGrace, departures)) {
        throw std::runtime_error((*peer == kAnyPeer ? "every other rank" : awaited) +
                                 " has exited without taking part");
      }
    }
  }
  if (late) {
    throw std::runtime_error("timed out after " + std::to_string(timeout_.count()) + " ms waiting for " + awaited);
  }
}

bool Operation::hasLeft(int peer, Clock::time_point before, const Departures& departures) const {
  if (peer != kAnyPeer) {
    const auto left = departures.leftAt(group_->worldRanks[peer]);
    return left && *left < before;
  }
  for (int other = 0; other < group_->size(); ++other) {
    if (other != group_->rank && !hasLeft(other, before, departures)) {
      return false;
    }
  }
  return group_->size() > 1;
}

void Operation::abandon() {
  for (LaneRun& run : runs_) {
    buffersInUse_ |= run.abandon();
  }
  group_->hasStrays = true;
}

void Operation::fail(const std::string& cause) {
  error_ = std::string(name_) + " on rank " + std::to_string(group_->rank) + " of " + std::to_string(group_->size()) +
           ": " + cause;
  abandon();
  if (kind_ == Kind::Collective && group_->failure.empty()) {
    group_->failure = error_;
  }
  end();
}

void Operation::end() {
  if (kind_ == Kind::Collective || (kind_ == Kind::Message && !started_)) {
    ++queue()->serving;
  }
  ended_.store(true, std::memory_order_release);
}

}  // namespace torch_mpi
