func.func @slices(%t: tensor<?x8xf32>, %part: tensor<2x4xf32>, %i: index, %x: f32, %at: tensor<3x1xindex>) {
  %0 = tensor.extract_slice %t[%i, 0] [2, 4] [1, %i] : tensor<?x8xf32> to tensor<2x4xf32>
  %1 = tensor.insert_slice %part into %t[1, %i] [2, 4] [1, 1] {note} : tensor<2x4xf32> into tensor<?x8xf32>
  %2 = tensor.pad %t nofold low[%i, 1] high[0, 2] {
  ^bb0(%a: index, %b: index):
    tensor.yield %x : f32
  } : tensor<?x8xf32> to tensor<?x11xf32>
  %3 = tensor.generate %i {
  ^bb0(%a: index):
    tensor.yield %x : f32
  } : tensor<?xf32>
  %4 = tensor.expand_shape %t [[0], [1, 2]] output_shape [%i, 2, 4] : tensor<?x8xf32> into tensor<?x2x4xf32>
  %5 = tensor.collapse_shape %4 [[0, 1], [2]] : tensor<?x2x4xf32> into tensor<?x4xf32>
  %6 = tensor.from_elements %x, %x : tensor<2xf32>
  %7 = tensor.concat dim(0) %part, %0 : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<4x4xf32>
  %8 = tensor.gather %part[%at] gather_dims([0]) unique : (tensor<2x4xf32>, tensor<3x1xindex>) -> tensor<3x1x4xf32>
  %9 = tensor.splat %x[%i] : tensor<?x2xf32>
  %10 = tensor.insert %x into %t[%i, %i] : tensor<?x8xf32>
  return
}
