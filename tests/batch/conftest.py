from tests.batch_samples import m as m
