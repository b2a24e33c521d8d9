"""DALI's operators that Headrace does not have, under their names in `fn`."""

LACKING = {
    "audio": """
        audio_decoder audio_resample decoders.audio experimental.audio_resample mel_filter_bank mfcc
        nemo_asr_reader nonsilent_region power_spectrum preemphasis_filter readers.nemo_asr
        spectrogram to_decibels""",
    "video": "optical_flow",
    "expressions, which Python's own syntax stands for": """
        arithmetic_generic_op subscript_dim_check tensor_subscript""",
}

AREAS = {name: area for area, names in LACKING.items() for name in names.split()}
