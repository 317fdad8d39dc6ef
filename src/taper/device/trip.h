#pragma once

#include <functional>
#include <span>
#include <string>

#include "taper/device/link.h"
#include "taper/device/platform.h"
#include "taper/runner/work/messages.h"
#include "taper/support/temporary_folder.h"

namespace taper::device {

/// Told what a user should know, such as what was pushed.
using Notes = std::function<void(std::string_view)>;

/// A file that stays on the device from one trip to the next.
struct Parcel {
  /// Its path in Taper's folder there.
  std::string path;
  SharedBytes contents;
};

/// The folder, in Taper's, from which the runner loads vendors' libraries.
inline constexpr std::string_view libraries_folder = "lib";

/// One visit to a device. All that it writes or removes there is inside Taper's own folder. What belongs to this visit
/// alone is in a new subfolder, so no earlier result can come back, and several commands can share a device.
class Trip {
 public:
  /// Connects, and makes the folders. `options` must outlive the trip.
  Trip(const Options& options, Notes notes);
  Trip(const Trip&) = delete;
  Trip& operator=(const Trip&) = delete;
  ~Trip();

  const Platform& platform() const { return platform_; }

  /// Pushes the runner and those parcels whose copy is missing or differs. With `skip_push`, it refuses instead.
  void deliver(std::span<const Parcel> parcels);
  /// Has the runner answer. The files of a vendor's profiler come back to `options.profile_dir`, which must exist.
  runner::Outcome ask(runner::Request request);

 private:
  /// The device's key of each file, by its runner's account. Nothing if that does not start, and `failure` says why.
  std::vector<std::string> keys_of(std::span<const Parcel> parcels, std::string& failure) const;
  void push(const Parcel& parcel, bool is_missing);
  void pull_profile_files() const;
  ProcessResult start_runner(const std::string& arguments) const;
  std::string in_folder(const std::string& script) const;
  /// The absolute path of a file in this trip's subfolder.
  std::string remote(std::string_view name) const;

  const Options& options_;
  Notes notes_;
  std::unique_ptr<Link> link_;
  TemporaryFolder local_;
  std::string name_;
  std::string folder_;
  Platform platform_;
  std::vector<std::string> pushed_;
};

}  // namespace taper::device
