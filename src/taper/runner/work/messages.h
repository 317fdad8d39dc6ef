#pragma once

// The two files of a trip to a device. Their readers take nothing on trust, and throw an Error.

#include <string>

#include "taper/runner/work/job.h"
#include "taper/support/sink.h"

namespace taper::runner {

struct Request {
  /// New for each trip. The reply repeats it, so that an older reply is never taken for this one's.
  std::string trip;
  /// The program's path on the device, the `file_key` that it must have, and what messages call it.
  std::string program, program_key, name;
  /// The runner ends itself after these seconds, since a dropped link does not end it.
  uint32_t time_limit = 0;
  session::SessionOptions session;
  Job job;
};

void write_request(const Request& request, Sink& sink);
Request read_request(const SharedBytes& file);

void write_reply(const std::string& trip, const Outcome& outcome, Sink& sink);
/// Refuses the reply of any other trip.
Outcome read_reply(const std::string& trip, const SharedBytes& file);
/// Reading a reply checks its form. This checks its fit with the job and the method, which its users rely on.
void require_answers(const Job& job, const session::MethodInfo& method, const Outcome& outcome);

/// A hash of a file's contents, by which the host knows whether a device's copy is the same.
std::string file_key(const SharedBytes& contents);

}  // namespace taper::runner
