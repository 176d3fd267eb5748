// Regions, blocks, values used before they are defined, properties and use-list orders.
module @outer {
  memref.global "private" constant @table : memref<4xi32> = dense<[1, 2, 3, 4]> {alignment = 16}
  func.func private @log(i32) -> (i32, i1)
  func.func @search(%keys: memref<?xi32, strided<[2], offset: ?>>, %key: i32) -> index {
    %zero = arith.constant 0 : index
    %one = arith.constant 1 : index
    %size = memref.dim %keys, %zero : memref<?xi32, strided<[2], offset: ?>>
    cf.br ^test(%zero : index)
  ^next:
    %after = arith.addi %i, %one overflow<nsw> : index
    cf.switch %found : i32, [default: ^test(%after : index), 7: ^done(%one : index), 9: ^done(%i : index)]
  ^test(%i: index):
    %found = memref.load %keys[%i] : memref<?xi32, strided<[2], offset: ?>>
    %logged:2 = func.call @log(%found) : (i32) -> (i32, i1)
    %equal = arith.cmpi eq, %logged#0, %key : i32
    %stop = arith.ori %equal, %logged#1 : i1
    cf.cond_br %stop, ^done(%size : index), ^next
  ^done(%result: index):
    return %result : index
  }
  module @inner {
    func.func @sum(%m: memref<8x8xf32>, %n: index) -> f32 {
      %zero = arith.constant 0.0 : f32
      %sum = affine.for %i = 0 to 8 step 2 iter_args(%acc = %zero) -> f32 {
        %x = affine.load %m[%i, symbol(%n) mod 8] : memref<8x8xf32>
        %negative = arith.cmpf olt, %x, %zero : f32
        %y = scf.if %negative -> f32 {
          %z = math.fma %x, %x, %acc fastmath<fast> : f32
          scf.yield %z : f32
        } else {
          scf.yield %acc : f32
        }
        affine.yield %y : f32
      }
      return %sum : f32
    }
  }
}
