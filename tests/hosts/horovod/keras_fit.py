"""Keras's own training loop, as Horovod's users write it. The ranks start apart and see different data."""

import horovod.tensorflow.keras as hvd
import numpy
import tensorflow as tf

hvd.init()
tf.keras.utils.set_random_seed(hvd.rank())
model = tf.keras.Sequential([tf.keras.Input((8,)), tf.keras.layers.Dense(4, "tanh"), tf.keras.layers.Dense(1)])
model.compile(hvd.DistributedOptimizer(tf.keras.optimizers.Adam(0.05)), "mse")
inputs = numpy.random.default_rng(hvd.rank()).standard_normal((64, 8), numpy.float32)
callbacks = [hvd.callbacks.BroadcastGlobalVariablesCallback(0), hvd.callbacks.MetricAverageCallback()]
callbacks.append(hvd.callbacks.LearningRateWarmupCallback(0.05, warmup_epochs=2))
losses = model.fit(inputs, inputs.sum(axis=1), batch_size=16, epochs=6, callbacks=callbacks, verbose=0).history["loss"]
first, second = hvd.allgather(numpy.concatenate([each.ravel() for each in model.get_weights()])[None]).numpy()
assert losses[-1] < losses[0], losses
assert (first == second).all(), first - second
print("in step with the other rank")
