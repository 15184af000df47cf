"""The stored schema: every field that a pickle holds, by record.

A stored name is part of the format. To rename an attribute, write
``stored_name="new_attribute"`` here, and no pickle changes.
"""

from typing import Any, TypeAlias

# Arrays and Python's built-in values, in dicts and lists: no class of ours.
State: TypeAlias = dict[str, Any]


class Record:
    """The stored names of one kind of object, and the attribute behind each."""

    def __init__(self, names: str = "", **renamed: str) -> None:
        self.attributes = {name: name for name in names.split()} | renamed

    def dump(self, value: Any, **nested: Any) -> State:
        """Return an object's fields. Those that are `nested` are given as states."""
        return {
            name: nested[name] if name in nested else getattr(value, attribute)
            for name, attribute in self.attributes.items()
        }

    def load(self, state: State, **nested: Any) -> dict[str, Any]:
        """Return the fields by attribute, without those that an older format lacks."""
        state = state | nested
        return {a: state[name] for name, a in self.attributes.items() if name in state}


# Searches
CANDIDATES = Record("scores indices leave_one_out _is_distance")
GALLERY = Record(
    "n_columns kept codes cameras fusion is_distance are_codes",
    distances="distance_function",
)
PROBES = Record(
    "rows numbers codes cameras leave_one_out relevant excluded indices n_mates"
)
GROUP_RESULTS = Record("_results")
SUMMARY_TABLE = Record(
    cells="_cells", statistics="_statistics", confidence_level="_confidence_level"
)
SCORE_TABLE = Record(
    "y_true y_score format labels score_type cameras gallery_cameras _remark _ids"
)

# Identification
PROBE_TABLE = Record(
    "labels weights counted has_mate ranks chance predictions "
    "retrieval n_candidates ranks_identities is_distance is_weighted is_ignored "
    "options cutoffs max_cutoff lists has_identities sides_share_identities "
    "is_group is_fused dtype check_input",
    mate_costs="mate_distances",
    other_costs="non_mate_distances",
    rivals="nearest_non_mates",
)
TIED_RANKS = Record("ahead tied mates")
TABULATED_RANKS = Record("chances")
RETRIEVAL = Record("average_precision inverse_negative_penalty")
CUTOFFS = Record("n_relevant r_precision map_at_r n_ties ties")
MATE_TIES = Record("earlier before hits size")
LISTS = Record("length n_found n_relevant", reach="depth")
NEAREST_NON_MATES = Record("nearest identities sizes later_wins_ties")
NEAREST = Record(
    "identities n_relevant n_mates ahead not_behind",
    n_rivals="n_non_mates",
    costs="distances",
)
MENAGERIE = Record("identities genuine_mean impostor_mean animals _options")

# Verification
VERIFICATION_RESULT = Record("pairs corners")
PAIRS = Record(
    "genuine impostors n_genuine n_impostors labels weights is_list is_distance "
    "direction_is_known dtype options layout identities is_symmetric"
)
CORNERS = Record("tp fp", costs="distances")
CHUNK = Record("first sizes", costs="distances")
LAYOUT = Record("gallery probes identities is_shared candidates")
REREAD = Record("gallery probes n_rows checksum weights")
REREAD_PART = Record("whole layout probes candidates")
OPERATING_POINT = Record("threshold tp fp fn tn")

# Detection
BOX_TABLE = Record(
    "columns labels images categories numbering origin label_frequencies protocol "
    "is_capped"
)
BOX_COLUMNS = Record(
    "images classes shapes scores tie_order areas is_crowd is_difficult is_ignored",
    listed="input_rows",
    places="ranks_in_image",
    is_excused="is_ignored_if_unmatched",
)
SHAPES = {
    "bbox": Record("corners areas"),
    "obb": Record("points corners areas"),
    "keypoints": Record("x y is_labelled extents corners areas is_blank remark sigmas"),
    "segm": Record("strings bounds sizes n_pixels corners areas boxes"),
}
IMAGES = Record(
    "ids file_names sizes are_normalized neg_labels not_exhaustive_labels "
    "is_listed lacks_empty_images groups"
)
ORIGIN = Record(
    "format layout other_shapes has_given_sizes n_unknown", settled="skipped_checks"
)
PROTOCOL = Record(
    "matching iou_threshold strict interpolation max_detections area_limits"
)
DETECTION_RESULT = Record(
    "truth detections labels images protocol sigmas frequencies groups_ties "
    "notes positions listings n_given check_input"
)
LISTING = Record("images classes labels scores")
ERROR_BREAKDOWN = Record("counts costs mean_average_precision iou_threshold iou_type")


# Accumulators
ACCUMULATOR = Record(
    gather="_gather", options="_options", n_updates="_n_updates", samples="_samples"
)
EMBEDDINGS = Record("y embeddings cameras is_probe", ids="keys")
