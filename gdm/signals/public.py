def fetch(recordings):
    raise NotImplementedError
