"""The boosting loop, and one file for each rule. Start at `loop`, and then at `discrete`.

rules that reweight rows     discrete and multiboost; real and gentle, on rated; r2, with bootstrap
rules that follow a slope    logit and gradient, on newton, with losses, slopes, leaves and quantiles
around any rule              fitting, sampling, class_weights, validation, calibration, watchers
used by the rules            questions, replay, seeds
"""
