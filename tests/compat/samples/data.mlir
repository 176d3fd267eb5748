// Every builtin kind of attribute, type and location, resources, and quantized types.
"toy.constants"() <{kept = [1, "two"]}> {
  arrays = [array<i1: true, false>, array<i64: 1, -2>, array<f32: 0.5>],
  dense = [dense<[[1, 2], [3, 4]]> : tensor<2x2xi16>, dense<[true, false, true]> : vector<3xi1>,
           dense<1.5> : tensor<100xbf16>, dense<(1.0, 2.0)> : tensor<complex<f32>>,
           dense<["a", "b"]> : tensor<2x!toy.text>, dense<"c"> : tensor<9x!toy.text>,
           sparse<[[0, 1], [2, 3]], [5, 6]> : tensor<4x4xi8>],
  deep = [[[[[[[{a = [tensor<1xi8, [[tuple<tuple<i3>>]]>]}]]]]]]],
  distinct = [distinct[0]<1>, distinct[0]<1>, distinct[1]<>],
  numbers = [-1 : si7, 70000 : index, 36893488147419103232 : i128, 1.0 : f16, 2.0 : f80, 3.0 : f128, 0.5 : f8E5M2],
  others = [unit, "typed" : i8, @a, @a::@b, #toy.opaque<1>, affine_set<(d)[s] : (d - s >= 0)>],
  places = [loc(callsite("f"("a.py":1:2) at fused<"why">["b.py":3:4 to 5:6, "c.py":700000:8])),
            loc(fused["d.py":1:1 to :9, "e"])],
  resources = [dense_resource<small> : tensor<2xi8>, dense_resource<aligned> : tensor<1xi32>,
               dense_resource<absent> : tensor<3xf64>],
  types = [none, complex<f64>, (ui8) -> (), tensor<*xf32>, tensor<?x3xf32, "encoded">, vector<2x[4]xi8>,
           memref<2xf32, 3>, memref<*xf32>, memref<*xf32, 1>, memref<4x4xf32, affine_map<(i, j) -> (j, i)>>],
  quantized = [!quant.any<i8:f32>, !quant.calibrated<f32<-1.0:1.0>>, !quant.uniform<i32:f32, 0.5:3>,
               !quant.uniform<u8:f32:1, {2.0:1, 3.0:2}>, !quant.uniform<i8:f32:{0:1, 1:2}, {{1.0, 2.0}}>]
} : () -> ()
func.func @multiply(%a: tensor<4x?xf32>, %b: tensor<?x4xf32>, %c: tensor<4x4xf32>) -> vector<4xf32> {
  %product = linalg.matmul ins(%a, %b : tensor<4x?xf32>, tensor<?x4xf32>) outs(%c : tensor<4x4xf32>) -> tensor<4x4xf32>
  %row = tensor.extract_slice %product[1, 0] [1, 4] [1, 1] : tensor<4x4xf32> to tensor<4xf32>
  %zero = arith.constant 0 : index
  %padding = ub.poison : f32
  %vector = vector.transfer_read %row[%zero], %padding : tensor<4xf32>, vector<4xf32>
  return %vector : vector<4xf32>
}
{-# dialect_resources: {builtin: {small: "0x010000000708", aligned: "0x1000000001020304"}} #-}
