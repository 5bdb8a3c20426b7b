target_sources(treadle_objects PRIVATE
    aarch64.S
    x86_64.S
)
