func.func @branches(%flag: i32, %small: i8, %c: i1, %x: f32) {
  cf.assert %c, "must hold"
  cf.cond_br %c weights([3, 1]), ^one(%x : f32), ^two
^one(%y: f32):
  cf.switch %flag : i32, [
    default: ^two,
    42: ^one(%y : f32),
    -1: ^three(%x, %flag : f32, i32)
  ] {note}
^two:
  cf.switch %small : i8, [
    default: ^one(%x : f32)
  ]
^three(%z: f32, %n: i32):
  cf.br ^one(%z : f32)
}
