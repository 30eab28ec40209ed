from prometheus_client.parser import text_string_to_metric_families


def samples_in(text):
    """Each value by its metric's short name and its labels' values."""
    return {
        (sample.name.removeprefix("embryonode_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
