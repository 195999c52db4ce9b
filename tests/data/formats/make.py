"""Writes the sample files in this directory with numpy, h5py and pyarrow.

Every file named steps* contains the same six steps, in episodes of two, three and one.
"""

import decimal
import json
from itertools import pairwise
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq

DIRECTORY = Path(__file__).parent
ACTS = np.array([[-20.5], [19.5], [-18.5], [23.5], [0.25], [-3]], "f4")
OBS = np.arange(24, dtype="f8").reshape(6, 2, 2)
EPISODE = np.array([0, 0, 1, 1, 1, 2])
EPISODE_SLICES = [slice(*bounds) for bounds in pairwise([0, 2, 5, 6])]
FINAL_OBS = np.full((1, 2, 2), -1.0)


def write_numpy() -> None:
    flags = np.eye(6, dtype=bool)
    np.savez(
        DIRECTORY / "steps_flags.npz",
        acts=ACTS,
        obs=OBS,
        terminals=flags[1],
        timeouts=flags[4],
    )
    obs_with_final = np.concatenate(
        [part for rows in EPISODE_SLICES for part in (OBS[rows], FINAL_OBS)]
    )
    np.savez_compressed(
        DIRECTORY / "steps_imitation.npz",
        obs=np.asfortranarray(obs_with_final),
        acts=ACTS.astype(">f2"),
        infos=np.array([{}] * 6),
        terminal=np.ones(3, bool),
        indices=np.array([2, 5]),
    )
    fields = [("mode", "U3"), ("acts", ">f4", (1,)), ("obs", "i2", (2, 2)), ("episode_starts", "?")]
    records = np.zeros(6, np.dtype(fields, align=True))
    records["acts"], records["obs"] = ACTS, OBS
    records["episode_starts"] = np.diff(EPISODE, prepend=-1)
    np.save(DIRECTORY / "steps_records.npy", records)
    np.save(DIRECTORY / "plain.npy", np.asfortranarray(OBS[:, 0]))
    np.save(DIRECTORY / "pickled.npy", np.array([{}, {}]))

    dtypes = ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]
    typed_arrays: dict[str, Any] = {
        f"{name}_{dtype}": np.array([200 if dtype[0] == "u" else -100, 1], byte_order + dtype)
        for dtype in dtypes
        for name, byte_order in [("little", "<"), ("big", ">")]
    }
    np.savez_compressed(DIRECTORY / "types.npz", **typed_arrays, test_acts=np.arange(5))
    with h5py.File(DIRECTORY / "types.h5", "w", libver="v110") as file:
        file.update({**typed_arrays, "test_acts": np.arange(5)})


def write_hdf5() -> None:
    with h5py.File(DIRECTORY / "steps_flags.h5", "w") as file:
        file.create_dataset("obs", data=OBS, chunks=(4, 1, 2), compression="gzip")
        file.update(acts=ACTS, terminals=np.eye(6, dtype=bool)[1], timeouts=np.eye(6)[4])
        file.update({"metadata/algorithm": "human", "metadata/seed": 3})
        file["nowhere"] = h5py.SoftLink("/missing")
    with h5py.File(DIRECTORY / "steps_groups.h5", "w", libver="v110") as file:
        for episode, rows in zip([2, 10, 11], EPISODE_SLICES, strict=True):
            file[f"data/episode_{episode}/acts"] = ACTS[rows]
            file[f"data/episode_{episode}/obs"] = np.concatenate([OBS[rows], FINAL_OBS])
    with h5py.File(DIRECTORY / "unreadable.h5", "w", libver="v110") as file:
        file.create_dataset("huge", (10**12,), "f4", chunks=(1000,))
        file.create_dataset("lzf", data=np.zeros(1000), compression="lzf")
        file.create_dataset("images", (1000, 480, 640), "u1", chunks=(1, 480, 640))
    with h5py.File(DIRECTORY / "loop.h5", "w", libver="v110") as file:
        file["inner"] = file["/"]


def write_parquet() -> None:
    steps = {
        "acts": pa.array(ACTS.tolist(), pa.list_(pa.float32(), 1)),
        "image": pa.array([{"bytes": b"\x89PNG", "path": "a.png"}] * 6),
        "obs": pa.array(OBS.tolist()),
        "episode_index": EPISODE + 7,
    }
    pq.write_table(
        pa.table(steps),
        DIRECTORY / "steps.parquet",
        row_group_size=4,
        write_page_checksum=True,
    )
    pyarrow.feather.write_feather(pa.table(steps), DIRECTORY / "steps.arrow", chunksize=4)
    mixed_types = {
        "number": pa.array([1.5, None, 3, 4], pa.float16()),
        "flag": [True, False, False, True],
        "driver": pa.array(["ann", "bo", "bo", "ann"]).dictionary_encode(),
        "small": pa.array([-1, 2, 3, 4], pa.int16()),
        "exact": [decimal.Decimal(text) for text in ["0.25", "0.50", "-1.75", "2.00"]],
        "beams": pa.array([None, [1, 2], [3], [5, 6]], pa.large_list(pa.uint32())),
        "pose": [{"x": 1, "y": [2]}, {"x": 3, "y": [4]}, None, {"x": 7, "y": [8]}],
    }
    pq.write_table(pa.table(mixed_types), DIRECTORY / "types.parquet")
    pq.write_table(pa.table({"beams": [[1]] * 99 + [[1, 2]]}), DIRECTORY / "ragged.parquet")


def write_padded_episodes() -> None:
    """One episode per row, padded to 3 steps. Each file marks the padding differently."""
    acts, obs = np.zeros((3, 3, 1)), np.zeros((3, 4, 2, 2))
    lengths = np.bincount(EPISODE)
    for episode, rows in enumerate(EPISODE_SLICES):
        acts[episode, : lengths[episode]] = ACTS[rows]
        obs[episode, : lengths[episode] + 1] = np.concatenate([OBS[rows], FINAL_OBS])
    steps = np.arange(3) + 1
    is_valid = steps <= lengths[:, None]
    np.savez(DIRECTORY / "steps_zeros.npz", acts=acts, obs=obs)
    obs = np.where(is_valid[..., None, None], obs[:, :3], 7)
    np.savez(DIRECTORY / "steps_ended.npz", acts=acts, obs=obs, dones=steps == lengths[:, None])
    acts = np.where(is_valid[..., None], acts, 7)
    np.savez(DIRECTORY / "steps_lengths.npz", acts=acts, obs=obs, lengths=lengths)
    with h5py.File(DIRECTORY / "steps_mask.h5", "w", libver="v110") as file:
        file.update(acts=acts, obs=obs, mask=is_valid)
    np.savez(DIRECTORY / "chunks.npz", acts=np.ones((5, 4, 2)), obs=np.ones((5, 7)))


def write_data_sets() -> None:
    def prepare_output_path(path: str) -> Path:
        (DIRECTORY / path).parent.mkdir(parents=True, exist_ok=True)
        return DIRECTORY / path

    episodes = pa.table(
        {
            "obs": [np.concatenate([OBS[rows], FINAL_OBS]).tolist() for rows in EPISODE_SLICES],
            "acts": [ACTS[rows].tolist() for rows in EPISODE_SLICES],
            "infos": [["{}"] * len(ACTS[rows]) for rows in EPISODE_SLICES],
            "terminal": [True] * 3,
        }
    )
    pq.write_table(episodes, DIRECTORY / "steps_episodes.parquet")
    with pa.ipc.new_stream(DIRECTORY / "steps_episodes.arrow", episodes.schema) as stream:
        stream.write(episodes)
    lines = (json.dumps(episode) + "\n" for episode in episodes.to_pylist())
    (DIRECTORY / "steps_episodes.jsonl").write_text("".join(lines))

    for episode, rows in zip([0, 2, 10], EPISODE_SLICES, strict=True):
        count = len(ACTS[rows])
        padded = {
            "observations": np.concatenate([OBS[rows], FINAL_OBS]).reshape(-1, 4).tolist(),
            "actions": [*ACTS[rows].tolist(), [0]],
            "rewards": [1.0] * count + [0],
            "terminations": np.arange(count + 1) == count - 1,
            "truncations": [False] * (count + 1),
        }
        pq.write_table(
            pa.table(padded), prepare_output_path(f"minari/data/{episode}/part-0.parquet")
        )
        pyarrow.feather.write_feather(
            pa.table(padded), prepare_output_path(f"minari_arrow/data/{episode}/part-0.arrow")
        )
    for name in ["minari", "minari_arrow"]:
        prepare_output_path(f"{name}/data/metadata.json").write_text("{}\n")

    frames = {
        "action": np.hstack([ACTS, -ACTS]).tolist(),
        "action.original": OBS[:, 0].tolist(),
        "observation.state": OBS[:, 1].tolist(),
        "episode_index": EPISODE,
    }
    pq.write_table(pa.table(frames), prepare_output_path("lerobot/data/chunk-000/file-000.parquet"))
    joints = ["elbow", "gripper"]
    features = {"action": {"names": joints}, "observation.state": {"names": {"motors": joints}}}
    prepare_output_path("lerobot/meta/info.json").write_text(
        json.dumps({"features": features}) + "\n"
    )


def write_unusable_arrays() -> None:
    """Files that mix unusable arrays with usable ones."""
    with h5py.File(DIRECTORY / "extras.h5", "w", libver="v110") as file:
        for episode, rows in enumerate(EPISODE_SLICES):
            count, demo = len(ACTS[rows]), file.create_group(f"data/demo_{episode}")
            demo.update({"acts": ACTS[rows], "obs/eef": OBS[rows, 0]})
            demo.update(
                {
                    "obs/front": np.zeros((count, 6, 6, 3), "u1"),
                    "obs/depth": np.zeros((count, 2, 3)),
                }
            )
            demo.update(
                scene=np.zeros((count, 2 + episode)),
                states=np.zeros((count + 5 * episode, 2)),
            )
            demo.create_dataset("unwritten", (count,), "f4", fillvalue=7)
            demo.create_dataset("lzf", data=np.zeros((count, 50)), compression="lzf")
    nested = np.zeros(6, [("j", [("p", "f4"), ("v", "f4")], (2,))])
    np.savez(DIRECTORY / "extras.npz", acts=ACTS, joints=nested, terminal=np.eye(6)[1])


if __name__ == "__main__":
    write_numpy()
    write_hdf5()
    write_parquet()
    write_padded_episodes()
    write_data_sets()
    write_unusable_arrays()
