#pragma once

// Each of these gives untrusted bytes to one reader, and uses what it returns. It may throw an Error and nothing else.

#include "taper/support/shared_bytes.h"

namespace taper::fuzz {

// archives.cpp
void read_zip(const SharedBytes& file);
void read_pickle(const SharedBytes& pickle);
void read_arrays(const SharedBytes& file);
void compile_archive(const SharedBytes& file);

// programs.cpp. A reader of several files takes them in a zip.
void inspect_and_run(const SharedBytes& program);
void run_program(const SharedBytes& program);
void run_with_data_file(const SharedBytes& files);

// records.cpp. Each takes a zip, with the program that was run.
void read_etdump(const SharedBytes& files);
void read_trip(const SharedBytes& files);

// texts.cpp
void read_size(const SharedBytes& text);
void read_graph(const SharedBytes& text);
void read_configuration(const SharedBytes& text);

// vendor_blobs.cpp. No vendor's tool is started.
void read_arm_blob(const SharedBytes& blob);
void read_neutron_blob(const SharedBytes& blob);
void read_qnn_blob(const SharedBytes& blob);
void read_tensorrt_blob(const SharedBytes& blob);

}  // namespace taper::fuzz
