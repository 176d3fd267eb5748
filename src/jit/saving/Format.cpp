#include "jit/saving/Format.h"

#include "jit/saving/Identity.h"

#include "llvm/Support/DataExtractor.h"
#include "llvm/Support/EndianStream.h"
#include "llvm/Support/xxhash.h"

using llvm::createStringError;
using llvm::Expected;
using llvm::MemoryBuffer;
using llvm::StringRef;

namespace keel::jit {
namespace {

/// As in PNG, a transfer as text would change it.
constexpr llvm::StringLiteral magic = "\x89Keel\r\n\x1a";
constexpr uint64_t version = 1;
constexpr size_t sectionAlignment = 64;
static_assert(sectionAlignment % constantAlignment == 0);

/// What follows `Identity` is read only by the build that wrote it, and may change at any time.
enum Section { ModuleIR, ScheduleIR, Settings, Identity, Description, Object, FirstConstant };

struct TableEntry {
  uint64_t size = 0, checksum = 0;
};

template <typename T, typename Record>
concept Is = std::same_as<std::remove_const_t<T>, Record>;

// A record is stored as its fields. A binding fails to compile once a field is added.

auto fieldsOf(Is<TableEntry> auto &entry) { return std::tie(entry.size, entry.checksum); }
auto fieldsOf(Is<Stages::value_type> auto &stage) { return std::tie(stage.first, stage.second); }
auto fieldsOf(Is<ExternalConstant> auto &constant) { return std::tie(constant.symbol); }
auto fieldsOf(Is<Check> auto &check) {
  auto &[kind, pieces] = check;
  return std::tie(kind, pieces);
}
auto fieldsOf(Is<SourceOp> auto &op) {
  auto &[name, file, line] = op;
  return std::tie(name, file, line);
}
auto fieldsOf(Is<ValueType> auto &type) {
  auto &[kind, element, ranked, shape, contiguous, strides, offset, spelling] = type;
  return std::tie(kind, element.kind, element.bytes, ranked, shape, contiguous, strides, offset,
                  spelling);
}
template <Is<Parameter> T>
auto fieldsOf(T &parameter) {
  std::conditional_t<std::is_const_v<T>, const ValueType, ValueType> &type = parameter;
  return std::tie(type, parameter.name, parameter.label, parameter.written);
}
auto fieldsOf(Is<Signature> auto &signature) {
  auto &[name, spelling, parameters, results, unsupportedType] = signature;
  return std::tie(name, spelling, parameters, results, unsupportedType);
}

/// Part of the stored format.
auto settingsOf(Is<Program> auto &program) {
  return std::tie(program.source.isProfiled, program.source.needsExtensions, program.code.supplied);
}

auto descriptionOf(Is<Program> auto &program) {
  auto &[object, checks, constants, supplied, fromProcess] = program.code;
  return std::tie(program.signatures, program.timedOps, program.stages, object.frameBytes, checks,
                  constants, fromProcess);
}

/// A number takes eight bytes, and a string or a list has its length before it.
template <typename T>
void append(std::string &bytes, const T &value) {
  if constexpr (std::is_scalar_v<T>) {
    llvm::raw_string_ostream stream(bytes);
    llvm::support::endian::write(stream, uint64_t(value), llvm::endianness::little);
  } else if constexpr (std::is_same_v<T, std::string>) {
    append(bytes, value.size());
    bytes += value;
  } else if constexpr (std::ranges::range<T>) {
    append(bytes, value.size());
    for (const auto &item : value)
      append(bytes, item);
  } else if constexpr (requires { fieldsOf(value); }) {
    append(bytes, fieldsOf(value));
  } else {
    std::apply([&](const auto &...fields) { (append(bytes, fields), ...); }, value);
  }
}

/// Gives zeros once it has run past the end.
class Reader {
public:
  explicit Reader(StringRef bytes, uint64_t start = 0)
      : data(bytes, /*IsLittleEndian=*/true, /*AddressSize=*/0), cursor(start) {}

  template <typename T>
  void read(T &value) {
    if constexpr (std::is_scalar_v<T>) {
      value = T(number());
    } else if constexpr (std::is_same_v<T, std::string>) {
      value = data.getBytes(cursor, number());
    } else if constexpr (std::ranges::range<T>) {
      for (uint64_t count = number(); count != 0 && cursor; --count)
        read(value.emplace_back());
    } else {
      readAll(fieldsOf(value));
    }
  }
  template <typename... T>
  bool readAll(std::tuple<T &...> values) {
    std::apply([&](auto &...each) { (read(each), ...); }, values);
    return bool(cursor);
  }
  uint64_t number() { return data.getU64(cursor); }
  uint64_t position() const { return cursor.tell(); }

private:
  llvm::DataExtractor data;
  llvm::DataExtractor::Cursor cursor;
};

/// A part of a file, which it keeps in memory.
class Slice final : public MemoryBuffer {
public:
  Slice(std::shared_ptr<const MemoryBuffer> file, StringRef part) : file(std::move(file)) {
    init(part.begin(), part.end(), /*RequiresNullTerminator=*/false);
  }
  BufferKind getBufferKind() const override { return MemoryBuffer_Malloc; }

private:
  std::shared_ptr<const MemoryBuffer> file;
};

StringRef paddingAfter(size_t offset) {
  static constexpr char zeros[sectionAlignment] = {};
  return {zeros, llvm::offsetToAlignment(offset, llvm::Align(sectionAlignment))};
}

llvm::Error damaged(const llvm::Twine &sign) { return createStringError("is damaged: " + sign); }

/// Checks every byte of `file`.
Expected<std::vector<StringRef>> readSections(StringRef file) {
  if (!file.starts_with(magic))
    return createStringError("does not hold saved kernels");
  Reader header(file, magic.size());
  uint64_t fileVersion = 0;
  std::vector<TableEntry> table;
  bool isWhole = header.readAll(std::tie(fileVersion, table));
  uint64_t checksum = llvm::xxh3_64bits(file.take_front(header.position()));
  if (!isWhole || header.number() != checksum)
    return damaged("its header is cut short or does not match its checksum");
  if (fileVersion > version)
    return createStringError(llvm::formatv("has format {0}, and needs a later release of "
                                           "mlir-keel: this one reads formats up to {1}",
                                           fileVersion, version));

  std::vector<StringRef> sections;
  StringRef rest = file.drop_front(header.position());
  for (TableEntry entry : table) {
    StringRef padding = paddingAfter(file.size() - rest.size());
    if (rest.size() < padding.size() || rest.size() - padding.size() < entry.size)
      return damaged("it is cut short");
    if (!rest.consume_front(padding) ||
        llvm::xxh3_64bits(rest.take_front(entry.size)) != entry.checksum)
      return damaged("its contents do not match their checksum");
    sections.push_back(rest.take_front(entry.size));
    rest = rest.drop_front(entry.size);
  }
  if (!rest.empty())
    return damaged("it goes on after its end");
  return sections;
}

} // namespace

StoredForm::StoredForm(const Program &program) {
  append(settings, settingsOf(program));
  append(description, descriptionOf(program));
  std::vector<StringRef> sections(FirstConstant);
  sections[ModuleIR] = program.source.module->getBuffer();
  sections[ScheduleIR] = program.source.schedule->getBuffer();
  sections[Settings] = settings;
  sections[Identity] = identityOfThisProcess();
  sections[Description] = description;
  sections[Object] = program.code.object.file->getBuffer();
  for (const ExternalConstant &constant : program.code.constants)
    sections.push_back(constant.bytes->getBuffer());

  header = magic;
  append(header, version);
  append(header, llvm::map_to_vector(sections, [](StringRef section) {
           return TableEntry{section.size(), llvm::xxh3_64bits(section)};
         }));
  append(header, llvm::xxh3_64bits(header));

  inOrder.emplace_back(header);
  size_t offset = header.size();
  for (StringRef section : sections) {
    llvm::append_values(inOrder, paddingAfter(offset), section);
    offset += paddingAfter(offset).size() + section.size();
  }
}

Expected<Program> readProgram(std::unique_ptr<MemoryBuffer> file) {
  std::vector<StringRef> sections;
  if (llvm::Error error = readSections(file->getBuffer()).moveInto(sections))
    return error;
  auto slice = [&, whole = std::shared_ptr<const MemoryBuffer>(std::move(file))](size_t index) {
    return std::make_unique<Slice>(whole, sections[index]);
  };

  Program program;
  if (sections.size() <= Identity || !Reader(sections[Settings]).readAll(settingsOf(program)))
    return damaged("it lacks its settings");
  program.source.module = slice(ModuleIR);
  program.source.schedule = slice(ScheduleIR);
  if (sections[Identity] != identityOfThisProcess())
    return program;

  if (sections.size() < FirstConstant ||
      !Reader(sections[Description]).readAll(descriptionOf(program)) ||
      sections.size() != FirstConstant + program.code.constants.size())
    return damaged("it lacks a part of its code");
  program.code.object.file = slice(Object);
  for (auto [index, constant] : llvm::enumerate(program.code.constants))
    constant.bytes = slice(FirstConstant + index);
  return program;
}

} // namespace keel::jit
