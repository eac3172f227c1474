/** The whole public API of ommat. */
#ifndef OMMAT_OMMAT_H
#define OMMAT_OMMAT_H

#include <ommat/context.h>
#include <ommat/curvature.h>
#include <ommat/dataset.h>
#include <ommat/derivatives.h>
#include <ommat/device.h>
#include <ommat/feed.h>
#include <ommat/function.h>
#include <ommat/group.h>
#include <ommat/layers.h>
#include <ommat/mobilenet.h>
#include <ommat/model.h>
#include <ommat/module.h>
#include <ommat/npy.h>
#include <ommat/operators.h>
#include <ommat/ops.h>
#include <ommat/optimizer.h>
#include <ommat/pipeline.h>
#include <ommat/quantize.h>
#include <ommat/resnet.h>
#include <ommat/state.h>
#include <ommat/status.h>
#include <ommat/tensor.h>
#include <ommat/train.h>
#include <ommat/verify.h>

#endif
