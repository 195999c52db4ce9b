#pragma once

#include "data/memory_table.hpp"
#include "data/table.hpp"

namespace policyfit {

// Each reader names the columns, calls `choose`, and then fills the selected columns.

/// Comma-, semicolon-, tab-, bar- or space-separated text, with or without a header.
Table read_delimited(const Path& path, const ReadOptions& options, const ChooseColumns& choose);

/// JSON Lines with one step or episode per line, or one document of lists. Nested values are named
/// `obs.speed` and `obs[0]`.
Table read_json(const Path& path, const ReadOptions& options, const ChooseColumns& choose);

/// Whether `directory` is a DonkeyCar tub, with either catalogs or one file per record.
bool is_tub(const Path& directory);
/// Skips deleted and corrupt records. Each driving session is an episode.
Table read_tub(const Path& directory, const ReadOptions& options, const ChooseColumns& choose);
/// One catalog of a tub, including its deleted records.
Table read_catalog(const Path& path, const ReadOptions& options, const ChooseColumns& choose);

/// One NumPy array. Its columns have no names unless it is a structured array.
Table read_npy(const Path& path, const ReadOptions& options, const ChooseColumns& choose);

using NamedFiles = std::vector<std::pair<std::string, Path>>;
/// Joins the columns of several .npy files into one table called `name`.
Table read_npy_files(const Path& name, const NamedFiles& files, const ReadOptions& options,
                     const ChooseColumns& choose);

/// A zip archive of NumPy arrays. Pickled arrays are excluded without being read.
Table read_npz(const Path& path, const ReadOptions& options, const ChooseColumns& choose);

/// The numeric data sets of an HDF5 file, named by their paths.
Table read_hdf5(const Path& path, const ReadOptions& options, const ChooseColumns& choose);

/// A Parquet file, with lists and structs. A column `episode_index` gives the episodes.
Table read_parquet(const Path& path, const ReadOptions& options, const ChooseColumns& choose);

/// Like `read_parquet`, for an Arrow IPC file or stream, or a Feather file.
Table read_arrow(const Path& path, const ReadOptions& options, const ChooseColumns& choose);

/// Columns that are already in memory.
Table read_memory(const MemoryTable& source, const ReadOptions& options,
                  const ChooseColumns& choose);

}  // namespace policyfit
